internal import CCrypto

/// ES256 through OpenSSL's low-level calls, for the two places that do little else: a server that checks assertions, and
/// the virtual key that makes them. The general calls look the algorithm up each time, which adds a tenth or more.
package enum ES256 {
    /// A signature in DER. Nil unless `key` is on P-256 and OpenSSL's provider lets the low-level calls have it.
    package static func sign(_ message: Bytes, with key: PrivateKey) throws -> Bytes? {
        defer { withExtendedLifetime(key) {} }
        guard key.kind == .p256, let lowLevelKey = EVP_PKEY_get0_EC_KEY(key.handle.raw) else { return nil }
        var (signature, length) = (Bytes(zeros: Int(EVP_PKEY_get_size(key.handle.raw))), UInt32(0))
        try Crypto.require(ECDSA_sign(0, Crypto.sha256(message), 32, &signature, &length, lowLevelKey), "sign")
        signature.removeLast(signature.count - Int(length))
        return signature
    }

    /// Whether `signature`, in DER, is valid. Nil unless `scheme` is ES256 and the key is a point on P-256.
    package static func isValid(signature: Bytes, for message: Bytes, coseKey: CBOR, scheme: SignatureScheme) throws
        -> Bool?
    {
        guard scheme == SignatureScheme(.p256), let (kind, point) = PublicKey.point(inCOSE: coseKey), kind == .p256,
            let curve = kind.group, let key = EC_KEY_new()
        else { return nil }
        defer {
            EC_KEY_free(key)
            ERR_clear_error()
        }
        guard EC_KEY_set_group(key, curve) == 1, EC_KEY_oct2key(key, point, point.count, nil) == 1 else { return nil }
        return try ECDSA_verify(0, Crypto.sha256(message), 32, signature, Int32(clamping: signature.count), key) == 1
    }
}
