internal import CZlib

/// One credential's entry in the array (CTAP 2.1, section 6.10.3).
package enum LargeBlobEntry {
    package static func seal(_ blob: Bytes, key: Bytes) throws -> CBOR {
        let nonce = try Crypto.random(12)
        let sealed = try AES.seal(Deflate.compress(blob), key: key, nonce: nonce, authenticating: header(blob.count))
        return CTAP2.LargeBlobs.Entry { ($0.ciphertext, $0.nonce, $0.originalSize) = (sealed, nonce, blob.count) }.cbor
    }

    /// Decrypts one entry of the large-blob array. Nil for another credential's entry.
    package static func open(_ entry: CBOR, key: Bytes) -> (compressed: Bytes, size: Int)? {
        guard let entry = CTAP2.LargeBlobs.Entry(lenient: entry) else { return nil }
        let size = entry.originalSize
        return AES.open(entry.ciphertext, key: key, nonce: entry.nonce, authenticating: header(size)).map { ($0, size) }
    }

    /// The blob in whichever of `entries` opens with `key`.
    package static func blob(in entries: [CBOR], key: Bytes) -> Bytes? {
        entries.lazy.compactMap { open($0, key: key) }.first.flatMap(Deflate.expand)
    }

    private static func header(_ size: Int) -> Bytes { Bytes("blob".utf8) + Bytes(littleEndian: Int64(size)) }
}

/// The serialized large-blob array: the entries as a CBOR array, and then a checksum (CTAP 2.1, section 6.10.2).
package enum LargeBlobArray {
    package static let checksumLength = 16

    package static func serialized(_ entries: [CBOR]) throws -> Bytes { try withChecksum(CBOR.array(entries).encoded) }

    package static func isIntact(_ stored: Bytes) throws -> Bool {
        try withChecksum(stored.dropLast(checksumLength)) == stored
    }

    private static func withChecksum(_ array: Bytes) throws -> Bytes {
        try array + Crypto.sha256(array).prefix(checksumLength)
    }
}

/// Raw DEFLATE (RFC 1951).
private enum Deflate {
    /// zlib's one-call form puts a 2-byte header before the raw stream, and a 4-byte checksum after it.
    static func compress(_ input: Bytes) throws -> Bytes {
        var length = compressBound(uLong(input.count))
        var output = Bytes(zeros: Int(length))
        guard compress2(&output, &length, input, uLong(input.count), Z_BEST_COMPRESSION) == Z_OK else {
            throw KeywayError(.system, "zlib could not compress the blob")
        }
        return Bytes(output.prefix(Int(length)).dropFirst(2).dropLast(4))
    }

    /// Inflates a blob. Nil unless it expands to exactly `size` bytes. Old versions of libfido2 stored blobs with
    /// zlib's header.
    static func expand(_ input: Bytes, size: Int) -> Bytes? {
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
