typealias BioEnrollment = CTAP2.BioEnrollment

extension CommandHandler {
    private static let samplesPerFinger = 3
    private static let longestFingerName = 64

    /// CTAP 2.1, 6.7.
    func bioEnrollment(_ request: BioEnrollment.Request) throws -> BioEnrollment.Response? {
        if request.getModality == true { return .init { $0.modality = BioEnrollment.fingerprintModality } }
        guard try required(request.modality) == BioEnrollment.fingerprintModality else {
            throw CTAPStatus.invalidParameter
        }
        guard let subcommand = BioEnrollment.Subcommand(rawValue: try required(request.subcommandNumber)) else {
            throw CTAPStatus.invalidSubcommand
        }
        let arguments = request.parameters ?? .init()
        if subcommand != .getSensorInfo, subcommand != .cancel { try authorize(request, for: .bioEnrollment) }
        switch subcommand {
        case .getSensorInfo:
            let touchSensor = 1
            return .init {
                ($0.modality, $0.fingerprintKind) = (BioEnrollment.fingerprintModality, touchSensor)
                ($0.samplesRequired, $0.maxNameLength) = (Self.samplesPerFinger, Self.longestFingerName)
            }
        case .begin: return try beginEnrollment(arguments)
        case .captureNextSample: return try captureSample(for: required(arguments.templateID), arguments)
        case .enumerate:
            let all = try store.read { try $0.fingerprints() }
            guard !all.isEmpty else { throw CTAPStatus.invalidOption }
            return .init { $0.templates = all.map { .init(id: $0.id, name: $0.name ?? "") } }
        case .cancel: session.enrollment = nil
        case .rename:
            let (id, name) = (try required(arguments.templateID), try required(arguments.name))
            guard name.utf8.count <= Self.longestFingerName else { throw CTAPStatus.invalidLength }
            guard try store.write({ try $0.renameFingerprint(id: id, to: name) }) else {
                throw CTAPStatus.invalidOption
            }
        case .remove:
            let id = try required(arguments.templateID)
            guard try store.write({ try $0.removeFingerprint(id: id) }) else { throw CTAPStatus.invalidOption }
        }
        return nil
    }

    private func beginEnrollment(_ arguments: BioEnrollment.Parameters) throws -> BioEnrollment.Response {
        let taken = try store.read { try $0.fingerprints() }.map(\.id)
        let free = (1...UInt16.max).lazy.map { Bytes(bigEndian: $0) }.first { !taken.contains($0) }
        guard taken.count < profile.fingerprintSlots, let id = free else { throw CTAPStatus.fingerprintStoreFull }
        session.enrollment = (id, Self.samplesPerFinger)
        var reply = try captureSample(for: id, arguments)
        reply.templateID = id
        return reply
    }

    private func captureSample(for id: Bytes, _ arguments: BioEnrollment.Parameters) throws -> BioEnrollment.Response {
        guard let enrollment = session.enrollment, enrollment.id == id else { throw CTAPStatus.invalidParameter }
        let milliseconds = arguments.timeoutMilliseconds.flatMap { $0 > 0 ? min($0, Int(Int32.max)) : nil }
        let isGood = try readFinger(atMost: milliseconds.map { .milliseconds($0) })
        let remaining = enrollment.remainingSamples - (isGood ? 1 : 0)
        session.enrollment = remaining > 0 ? (id, remaining) : nil
        if remaining == 0 { try store.write { try $0.addFingerprint(id: id) } }
        let (good, poorQuality) = (0x00, 0x07)
        return .init { ($0.lastSampleStatus, $0.remainingSamples) = (isGood ? good : poorQuality, remaining) }
    }
}
