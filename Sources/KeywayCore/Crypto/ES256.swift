internal import CCrypto

/// Checks an ES256 signature straight from a COSE key, as a server does at nearly every sign-in.
///
/// It uses OpenSSL's low-level calls, because building a ``PublicKey`` for one signature adds a tenth to its cost.
package enum ES256 {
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
