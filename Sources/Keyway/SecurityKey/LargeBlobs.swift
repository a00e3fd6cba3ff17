internal import CFido2
internal import CZlib

// libfido2 writes the array, which takes a token. The rest is done here, because it cannot read an array whose size
// is a multiple of the fragment size, write to a key that has no PIN, or store a blob that is empty (none mended) or
// that deflates to under 16 bytes (mended in 1.16).

extension FidoDevice {
    private static let checksumLength = 16
    private var fragmentSize: Int { min(info.maxMessageSize, 2048) - 64 }

    /// Nil if the credential has no blob, or the key will not give it.
    func readLargeBlob(key: Bytes) throws -> Bytes? {
        do {
            return try readArray().lazy.compactMap { LargeBlobEntry.open($0, key: key) }.first.flatMap(Deflate.expand)
        } catch is CTAPStatus {
            return nil
        }
    }

    /// Replaces the credential's blob, or with nil removes it. False if the key has no room.
    func writeLargeBlob(_ blob: Bytes?, key: Bytes, proof: Proof) throws -> Bool {
        let before = try readArray()
        var entries = before.filter { LargeBlobEntry.open($0, key: key) == nil }
        if let blob { entries.append(try LargeBlobEntry.seal(blob, key: key)) }
        guard entries != before else { return true }
        let array = CBOR.array(entries).encoded
        guard array.count + Self.checksumLength <= info.maxLargeBlobArraySize else { return false }
        if proof.isVerified {
            try call { device in proof.withPIN { fido_dev_largeblob_set_array(device, array, array.count, $0) } }
        } else {
            try writeUnprotected(array + Crypto.sha256(array).prefix(Self.checksumLength))
        }
        return true
    }

    /// A damaged array counts as empty, as CTAP says.
    private func readArray() throws -> [CBOR] {
        var stored = Bytes()
        while true {
            let request: CBOR = [1: .int(fragmentSize), 3: .int(stored.count)]
            guard let fragment = try channel.send(.largeBlobs, request)[1]?.bytes, stored.count < Limit.documentBytes
            else { throw channel.malformedReply }
            stored += fragment
            if fragment.count < fragmentSize { break }
        }
        let array = Bytes(stored.dropLast(Self.checksumLength))
        guard try Crypto.sha256(array).prefix(Self.checksumLength) == stored.suffix(Self.checksumLength) else {
            return []
        }
        return CBOR(decoding: array)?.array ?? []
    }

    private func writeUnprotected(_ stored: Bytes) throws {
        for (index, fragment) in stored.chunks(of: fragmentSize).enumerated() {
            let length: CBOR? = index == 0 ? .int(stored.count) : nil
            try channel.send(.largeBlobs, .compact([2: .bytes(fragment), 3: .int(index * fragmentSize), 4: length]))
        }
    }
}

/// One credential's entry in the array (CTAP 2.1, section 6.10.3).
package enum LargeBlobEntry {
    package static func seal(_ blob: Bytes, key: Bytes) throws -> CBOR {
        let nonce = try Crypto.random(12)
        let sealed = try AES.seal(Deflate.compress(blob), key: key, nonce: nonce, authenticating: header(blob.count))
        return [1: .bytes(sealed), 2: .bytes(nonce), 3: .int(blob.count)]
    }

    /// Nil for another credential's entry.
    package static func open(_ entry: CBOR, key: Bytes) -> (compressed: Bytes, size: Int)? {
        guard let sealed = entry[1]?.bytes, let nonce = entry[2]?.bytes, let size = entry[3]?.int else { return nil }
        return AES.open(sealed, key: key, nonce: nonce, authenticating: header(size)).map { ($0, size) }
    }

    private static func header(_ size: Int) -> Bytes { Bytes("blob".utf8) + Bytes(littleEndian: Int64(size)) }
}

/// Raw DEFLATE (RFC 1951).
package enum Deflate {
    /// zlib's one-call form puts a 2-byte header before the raw stream, and a 4-byte checksum after it.
    static func compress(_ input: Bytes) throws -> Bytes {
        var length = compressBound(uLong(input.count))
        var output = Bytes(zeros: Int(length))
        guard compress2(&output, &length, input, uLong(input.count), Z_BEST_COMPRESSION) == Z_OK else {
            throw KeywayError(.system, "zlib could not compress the blob")
        }
        return Bytes(output.prefix(Int(length)).dropFirst(2).dropLast(4))
    }

    /// Nil unless it expands to exactly `size` bytes. Old versions of libfido2 stored blobs with zlib's header.
    package static func expand(_ input: Bytes, size: Int) -> Bytes? {
        guard (0...Limit.documentBytes).contains(size) else { return nil }
        return [-MAX_WBITS, MAX_WBITS].lazy.compactMap { expand(input, size: size, windowBits: $0) }.first
    }

    private static func expand(_ compressed: Bytes, size: Int, windowBits: Int32) -> Bytes? {
        var (input, output, stream) = (compressed, Bytes(zeros: size + 1), z_stream())
        let isWhole = withUnsafeMutablePointer(to: &stream) { stream in
            guard inflateInit2_(stream, windowBits, ZLIB_VERSION, Int32(MemoryLayout<z_stream>.size)) == Z_OK else {
                return false
            }
            defer { inflateEnd(stream) }
            return input.withUnsafeMutableBufferPointer { source in
                output.withUnsafeMutableBufferPointer { target in
                    (stream.pointee.next_in, stream.pointee.avail_in) = (source.baseAddress, uInt(source.count))
                    (stream.pointee.next_out, stream.pointee.avail_out) = (target.baseAddress, uInt(target.count))
                    return inflate(stream, Z_FINISH) == Z_STREAM_END && stream.pointee.total_out == size
                }
            }
        }
        return isWhole ? output.dropLast() : nil
    }
}
