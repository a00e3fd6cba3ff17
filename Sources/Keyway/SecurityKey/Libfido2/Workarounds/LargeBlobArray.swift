// libfido2 encodes other credentials' entries afresh when it writes the array. It cannot read an array whose size is a
// multiple of the fragment size, write to a key that has no PIN, or store a blob that is empty (none mended) or that
// deflates to under 16 bytes (mended in 1.16). So all of it is done here.

extension FidoDevice {
    /// The array cannot be decoded, or changed while it was read. Writing would erase whatever it holds.
    struct UnreadableBlobs: Error {}

    private var fragmentSize: Int { min(info.maxMessageSize, 2048) - 64 }

    /// Reads the blob that is sealed under a credential's largeBlobKey. Nil if the credential has no blob, or the key
    /// will not give it.
    func readLargeBlob(key: Bytes) throws -> Bytes? {
        do {
            return try LargeBlobEntry.blob(in: readEntries().compactMap { CBOR(decoding: $0) }, key: key)
        } catch is CTAPStatus, is UnreadableBlobs {
            return nil
        }
    }

    /// Replaces the credential's blob, or with nil removes it. False if the key has no room.
    ///
    /// Every other entry is copied byte for byte, since it may be in a form that only its owner knows.
    func writeLargeBlob(_ blob: Bytes?, key: Bytes, _ verification: VerificationMethod) throws -> Bool {
        let before = try readEntries()
        var entries = before.filter { LargeBlobEntry.open(CBOR(decoding: $0) ?? [:], key: key) == nil }
        if let blob { entries.append(try LargeBlobEntry.seal(blob, key: key).encoded) }
        return try entries == before || writeEntries(entries, verification)
    }

    /// Replaces the whole array. False if the key has no room.
    func writeEntries(_ entries: [Bytes], _ verification: VerificationMethod) throws -> Bool {
        let stored = try LargeBlobArray.serialized(entries.map(CBOR.other))
        guard stored.count <= info.maxLargeBlobArraySize else { return false }
        let token = verification.isVerified ? try token(for: .largeBlobWrite, verification) : nil
        for (index, fragment) in stored.chunks(of: fragmentSize).enumerated() {
            var request = CTAP2.LargeBlobs.Request { ($0.set, $0.offset) = (fragment, index * fragmentSize) }
            if index == 0 { request.length = stored.count }
            try authenticate(&request, with: token)
            try channel.send(.largeBlobs, request.cbor)
        }
        return true
    }

    /// The encoding of each entry.
    ///
    /// CTAP counts an array with a wrong checksum as empty. Here that is the last resort: the reading may have been
    /// disturbed, which a second one shows, and entries that can still be told apart have their own authentication.
    func readEntries() throws -> [Bytes] {
        let stored = try readStored()
        let isIntact = try LargeBlobArray.isIntact(stored)
        guard try isIntact || readStored() == stored else { throw UnreadableBlobs() }
        var reader = ByteReader(Bytes(stored.dropLast(LargeBlobArray.checksumLength)))
        guard let entries = reader.cborElements() ?? (isIntact ? nil : []) else { throw UnreadableBlobs() }
        return entries
    }

    private func readStored() throws -> Bytes {
        var stored = Bytes()
        while true {
            let request = CTAP2.LargeBlobs.Request { ($0.get, $0.offset) = (fragmentSize, stored.count) }
            let reply: CTAP2.LargeBlobs.Response = try channel.ask(.largeBlobs, request.cbor)
            guard let fragment = reply.fragment, stored.count < Limit.documentBytes
            else { throw channel.malformedReply }
            stored += fragment
            if fragment.count < fragmentSize { return stored }
        }
    }
}
