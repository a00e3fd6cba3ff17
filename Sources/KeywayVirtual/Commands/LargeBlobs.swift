extension CommandHandler {
    private var longestFragment: Int { (profile.maxMessageSize ?? 1024) - 64 }

    /// CTAP 2.1, 6.10.2.
    func largeBlobs(_ request: CTAP2.LargeBlobs.Request) throws -> CTAP2.LargeBlobs.Response? {
        guard let offset = request.offset else { throw CTAPStatus.invalidParameter }
        switch (request.get, request.set) {
        case (let count?, nil):
            guard request.length == nil, request.pinUvAuthParam == nil, request.pinUvAuthProtocol == nil else {
                throw CTAPStatus.invalidParameter
            }
            guard count <= longestFragment else { throw CTAPStatus.invalidLength }
            let stored = try store.read { try $0.largeBlobs() }
            guard offset <= stored.count else { throw CTAPStatus.invalidParameter }
            return .init { $0.fragment = Bytes(stored.dropFirst(offset).prefix(count)) }
        case (nil, let fragment?):
            try write(fragment, at: offset, request)
            return nil
        default: throw CTAPStatus.invalidParameter
        }
    }

    private func write(_ fragment: Bytes, at offset: Int, _ request: CTAP2.LargeBlobs.Request) throws {
        guard fragment.count <= longestFragment else { throw CTAPStatus.invalidLength }
        var pending = session.largeBlobWrite
        if let length = request.length {
            guard offset == 0, length > LargeBlobArray.checksumLength else { throw CTAPStatus.invalidParameter }
            guard length <= profile.maxLargeBlobArraySize else { throw CTAPStatus.largeBlobStoreFull }
            pending = ([], length)
        } else if offset == 0 {
            throw CTAPStatus.invalidParameter
        }
        guard let (earlier, length) = pending, offset == earlier.count else { throw CTAPStatus.invalidSequence }
        if isProtected || settings.alwaysUV { try authorize(request, for: .largeBlobWrite) }
        let received = earlier + fragment
        guard received.count <= length else { throw CTAPStatus.invalidParameter }
        session.largeBlobWrite = received.count < length ? (received, length) : nil
        guard received.count == length else { return }
        guard try LargeBlobArray.isIntact(received) else { throw CTAPStatus.integrityFailure }
        try store.write { try $0.setLargeBlobs(received) }
    }
}
