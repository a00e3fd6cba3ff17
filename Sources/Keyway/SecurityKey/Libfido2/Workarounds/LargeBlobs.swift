internal import CFido2

// libfido2 writes the array, which takes a token. The rest is done here, because it cannot read an array whose size
// is a multiple of the fragment size, write to a key that has no PIN, or store a blob that is empty (none mended) or
// that deflates to under 16 bytes (mended in 1.16).

extension FidoDevice {
    /// The array has a right checksum and cannot be decoded. Writing would erase whatever it holds.
    struct UnreadableBlobs: Error {}

    private static let checksumLength = 16
    private var fragmentSize: Int { min(info.maxMessageSize, 2048) - 64 }

    /// Reads the blob that is sealed under a credential's largeBlobKey. Nil if the credential has no blob, or the key
    /// will not give it.
    func readLargeBlob(key: Bytes) throws -> Bytes? {
        do {
            return try readArray().lazy.compactMap { LargeBlobEntry.open($0, key: key) }.first.flatMap(Deflate.expand)
        } catch is CTAPStatus, is UnreadableBlobs {
            return nil
        }
    }

    /// Replaces the credential's blob, or with nil removes it. False if the key has no room.
    func writeLargeBlob(_ blob: Bytes?, key: Bytes, _ verification: Verification) throws -> Bool {
        let before = try readArray()
        var entries = before.filter { LargeBlobEntry.open($0, key: key) == nil }
        if let blob { entries.append(try LargeBlobEntry.seal(blob, key: key)) }
        guard entries != before else { return true }
        let array = CBOR.array(entries).encoded
        guard array.count + Self.checksumLength <= info.maxLargeBlobArraySize else { return false }
        if verification.isVerified {
            try call(verification) { fido_dev_largeblob_set_array($0, array, array.count, $1) }
        } else {
            try writeUnprotected(array + Crypto.sha256(array).prefix(Self.checksumLength))
        }
        return true
    }

    /// An array with a wrong checksum counts as empty, as CTAP says.
    private func readArray() throws -> [CBOR] {
        var stored = Bytes()
        while true {
            let request = CTAP2.LargeBlobs.Request { ($0.get, $0.offset) = (fragmentSize, stored.count) }
            let reply: CTAP2.LargeBlobs.Response = try channel.ask(.largeBlobs, request.cbor)
            guard let fragment = reply.fragment, stored.count < Limit.documentBytes
            else { throw channel.malformedReply }
            stored += fragment
            if fragment.count < fragmentSize { break }
        }
        let array = Bytes(stored.dropLast(Self.checksumLength))
        guard try Crypto.sha256(array).prefix(Self.checksumLength) == stored.suffix(Self.checksumLength) else {
            return []
        }
        guard let entries = CBOR(decoding: array)?.array else { throw UnreadableBlobs() }
        return entries
    }

    private func writeUnprotected(_ stored: Bytes) throws {
        for (index, fragment) in stored.chunks(of: fragmentSize).enumerated() {
            var request = CTAP2.LargeBlobs.Request { ($0.set, $0.offset) = (fragment, index * fragmentSize) }
            if index == 0 { request.length = stored.count }
            try channel.send(.largeBlobs, request.cbor)
        }
    }
}
