extension Firmware {
    private enum Subcommand: UInt8 {
        case begin = 1
        case captureNextSample, cancel, enumerate, rename, remove, getSensorInfo
    }

    private static let fingerprintModality: UInt8 = 1
    private static let samplesPerFinger = 3
    private static let longestFingerName = 64

    /// CTAP 2.1, 6.7.
    func bioEnrollment(_ parameters: Parameters) throws -> CBOR? {
        let modality = Int(Self.fingerprintModality)
        if try parameters.optional(6, \.bool) == true { return [1: .int(modality)] }
        guard try parameters.required(1, \.int) == modality else { throw CTAPStatus.invalidParameter }
        guard let subcommand = UInt8(exactly: try parameters.required(2, \.int)).flatMap(Subcommand.init) else {
            throw CTAPStatus.invalidSubcommand
        }
        let arguments = try parameters.nested(3)
        if subcommand != .getSensorInfo, subcommand != .cancel {
            let message = [Self.fingerprintModality, subcommand.rawValue] + (parameters[3]?.encoded ?? [])
            try authorize(proof(in: parameters, tag: 5, protocol: 4), message: message, for: .bioEnrollment)
        }
        switch subcommand {
        case .getSensorInfo:
            // Kind 1 is a sensor that is touched, not swiped.
            return [1: .int(modality), 2: 1, 3: .int(Self.samplesPerFinger), 8: .int(Self.longestFingerName)]
        case .begin: return try beginEnrollment(arguments)
        case .captureNextSample: return try captureSample(for: arguments.required(1, \.bytes), arguments)
        case .enumerate:
            let all = try store.read { try $0.fingerprints() }
            guard !all.isEmpty else { throw CTAPStatus.invalidOption }
            return [7: .array(all.map { [1: .bytes($0.id), 2: .text($0.name ?? "")] })]
        case .cancel: session.enrollment = nil
        case .rename:
            let (id, name) = (try arguments.required(1, \.bytes), try arguments.required(2, \.text))
            guard name.utf8.count <= Self.longestFingerName else { throw CTAPStatus.invalidLength }
            guard try store.write({ try $0.renameFingerprint(id: id, to: name) }) else {
                throw CTAPStatus.invalidOption
            }
        case .remove:
            let id = try arguments.required(1, \.bytes)
            guard try store.write({ try $0.removeFingerprint(id: id) }) else { throw CTAPStatus.invalidOption }
        }
        return nil
    }

    private func beginEnrollment(_ arguments: Parameters) throws -> CBOR {
        let taken = try store.read { try $0.fingerprints() }.map(\.id)
        let free = (1...UInt16.max).lazy.map { Bytes(bigEndian: $0) }.first { !taken.contains($0) }
        guard taken.count < profile.fingerprintSlots, let id = free else { throw CTAPStatus.fingerprintStoreFull }
        session.enrollment = (id, Self.samplesPerFinger)
        var reply = try captureSample(for: id, arguments)
        reply[4] = .bytes(id)
        return reply
    }

    private func captureSample(for id: Bytes, _ arguments: Parameters) throws -> CBOR {
        guard let enrollment = session.enrollment, enrollment.id == id else { throw CTAPStatus.invalidParameter }
        let milliseconds = try arguments.optional(3, \.unsigned).flatMap { $0 > 0 ? min($0, Int(Int32.max)) : nil }
        let isGood = try readFinger(atMost: milliseconds.map { .milliseconds($0) })
        let remaining = enrollment.remainingSamples - (isGood ? 1 : 0)
        session.enrollment = remaining > 0 ? (id, remaining) : nil
        if remaining == 0 { try store.write { try $0.addFingerprint(id: id) } }
        let (good, poorQuality): (CBOR, CBOR) = (0x00, 0x07)
        return [5: isGood ? good : poorQuality, 6: .int(remaining)]
    }
}
