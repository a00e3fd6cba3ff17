extension Firmware {
    private static let checksumLength = 16
    private var longestFragment: Int { (profile.maxMessageSize ?? 1024) - 64 }

    /// CTAP 2.1, 6.10.2.
    func largeBlobs(_ parameters: Parameters) throws -> CBOR? {
        guard let offset = try parameters.optional(3, \.unsigned) else { throw CTAPStatus.invalidParameter }
        switch (try parameters.optional(1, \.unsigned), try parameters.optional(2, \.bytes)) {
        case (let count?, nil):
            guard parameters[4] == nil, parameters[5] == nil, parameters[6] == nil else {
                throw CTAPStatus.invalidParameter
            }
            guard count <= longestFragment else { throw CTAPStatus.invalidLength }
            let stored = try store.read { try $0.largeBlobs() }
            guard offset <= stored.count else { throw CTAPStatus.invalidParameter }
            return [1: .bytes(Bytes(stored.dropFirst(offset).prefix(count)))]
        case (nil, let fragment?):
            try write(fragment, at: offset, parameters)
            return nil
        default: throw CTAPStatus.invalidParameter
        }
    }

    private func write(_ fragment: Bytes, at offset: Int, _ parameters: Parameters) throws {
        guard fragment.count <= longestFragment else { throw CTAPStatus.invalidLength }
        var pending = session.largeBlobWrite
        if let length = try parameters.optional(4, \.unsigned) {
            guard offset == 0, length > Self.checksumLength else { throw CTAPStatus.invalidParameter }
            guard length <= profile.maxLargeBlobArraySize else { throw CTAPStatus.largeBlobStoreFull }
            pending = ([], length)
        } else if offset == 0 {
            throw CTAPStatus.invalidParameter
        }
        guard let (earlier, length) = pending, offset == earlier.count else { throw CTAPStatus.invalidSequence }
        if isProtected || settings.alwaysUV {
            var message = Bytes(repeating: 0xFF, count: 32)
            message += [CTAPCommand.largeBlobs.rawValue, 0]
            message += Bytes(littleEndian: UInt32(clamping: offset))
            message += try Crypto.sha256(fragment)
            try authorize(proof(in: parameters, tag: 5, protocol: 6), message: message, for: .largeBlobWrite)
        }
        let received = earlier + fragment
        guard received.count <= length else { throw CTAPStatus.invalidParameter }
        session.largeBlobWrite = received.count < length ? (received, length) : nil
        guard received.count == length else { return }
        let checksum = try Crypto.sha256(received.dropLast(Self.checksumLength)).prefix(Self.checksumLength)
        guard checksum == received.suffix(Self.checksumLength) else { throw CTAPStatus.integrityFailure }
        try store.write { try $0.setLargeBlobs(received) }
    }
}
