internal import CCrypto

/// Hashes, key derivation and random bytes from OpenSSL.
package enum Crypto {
    package static func random(_ count: Int) throws -> Bytes {
        var bytes = Bytes(zeros: count)
        try require(RAND_bytes(&bytes, Int32(count)), "make random bytes")
        return bytes
    }

    package static func sha256(_ message: Bytes) throws -> Bytes { try Digest.sha256.hash(message) }

    /// SHA-1. Only for names and checksums that a protocol fixes, where it protects nothing.
    package static func sha1(_ message: Bytes) throws -> Bytes { try Digest.sha1.hash(message) }

    package static func hmacSHA256(key: Bytes, _ message: Bytes) throws -> Bytes {
        var tag = Bytes(zeros: 32)
        guard HMAC(EVP_sha256(), key, Int32(clamping: key.count), message, message.count, &tag, nil) != nil else {
            throw failure("compute an HMAC")
        }
        return tag
    }

    /// HKDF-SHA-256 (RFC 5869).
    package static func hkdf(key: Bytes, salt: Bytes = [], info: Bytes = [], count: Int) throws -> Bytes {
        let context = EVP_PKEY_CTX_new_from_name(nil, "HKDF", nil)
        defer { EVP_PKEY_CTX_free(context) }
        // The extract step is done here, as an HMAC, because Noise uses an empty key and OpenSSL 3.0's HKDF refuses one.
        let extracted = try hmacSHA256(key: salt.isEmpty ? Bytes(zeros: 32) : salt, key)
        var (output, length) = (Bytes(zeros: count), count)
        guard EVP_PKEY_derive_init(context) == 1,
            EVP_PKEY_CTX_set_hkdf_mode(context, EVP_KDF_HKDF_MODE_EXPAND_ONLY) == 1,
            EVP_PKEY_CTX_set_hkdf_md(context, EVP_sha256()) == 1,
            EVP_PKEY_CTX_set1_hkdf_key(context, extracted, 32) == 1,
            info.isEmpty || EVP_PKEY_CTX_add1_hkdf_info(context, info, Int32(clamping: info.count)) == 1,
            EVP_PKEY_derive(context, &output, &length) == 1
        else { throw failure("derive a key") }
        return output
    }

    /// scrypt (RFC 7914). Parameters that need more than 256 MiB are refused.
    package static func scrypt(_ password: Secret, salt: Bytes, n: UInt64, r: UInt64, p: UInt64, count: Int) throws
        -> Bytes
    {
        var output = Bytes(zeros: count)
        let status = password.withCString {
            EVP_PBE_scrypt($0, password.count, salt, salt.count, n, r, p, 256 << 20, &output, count)
        }
        try require(status, "derive a key with scrypt")
        return output
    }

    package static func equalInConstantTime(_ left: Bytes, _ right: Bytes) -> Bool {
        left.count == right.count && CRYPTO_memcmp(left, right, left.count) == 0
    }

    package static func require(_ status: Int32, _ action: String) throws {
        guard status > 0 else { throw failure(action) }
    }

    /// An error with OpenSSL's reason. It empties this thread's error queue, which libfido2 and libcurl share.
    package static func failure(_ action: String) -> KeywayError {
        defer { ERR_clear_error() }
        let reason = ERR_reason_error_string(ERR_peek_last_error()).map { ": " + String(cString: $0) }
        return KeywayError(.system, "OpenSSL could not \(action)\(reason ?? "")")
    }

    /// Calls one of OpenSSL's `i2d` encoders, and returns a copy of the bytes that it allocated.
    package static func der(_ encode: (UnsafeMutablePointer<UnsafeMutablePointer<UInt8>?>) -> Int32) throws -> Bytes {
        var output: UnsafeMutablePointer<UInt8>?
        let count = encode(&output)
        try require(count, "encode DER")
        defer { CRYPTO_clear_free(output, Int(count), nil, 0) }
        return Bytes(UnsafeBufferPointer(start: output, count: Int(count)))
    }

    /// Calls one of OpenSSL's `d2i` decoders on `der`. The caller owns the object.
    static func parse<Object>(der: Bytes, _ decode: (UnsafeMutablePointer<UnsafePointer<UInt8>?>, Int) -> Object?)
        -> Object?
    {
        defer { ERR_clear_error() }
        return der.withUnsafeBufferPointer { buffer in
            var cursor = buffer.baseAddress
            return buffer.isEmpty ? nil : decode(&cursor, buffer.count)
        }
    }

    /// Lets OpenSSL's PEM functions read `text`.
    static func reading<Result>(_ text: String, _ body: (OpaquePointer?) -> Result) -> Result {
        text.withCString { characters in
            let input = BIO_new_mem_buf(characters, Int32(clamping: text.utf8.count))
            defer {
                BIO_free(input)
                ERR_clear_error()
            }
            return body(input)
        }
    }
}
