internal import CCrypto

/// ES256 through OpenSSL's low-level calls, for the two places that do little else: a server that checks assertions, and
/// the virtual key that makes them. The general calls look the algorithm up each time, and build the curve anew for
/// each key, which takes longer than a signature.
package enum ES256 {
    /// A signature in DER, by the private key `scalar`. Nil unless that is 32 bytes, between 1 and the curve's order.
    package static func sign(_ message: Bytes, scalar: Bytes) throws -> Bytes? {
        guard scalar.count == 32, let curve = KeyKind.p256.group else { return nil }
        let (key, number) = (EC_KEY_new(), BN_bin2bn(scalar, 32, nil))
        defer {
            EC_KEY_free(key)
            BN_clear_free(number)
        }
        guard key != nil, number != nil, BN_is_zero(number) == 0, BN_cmp(number, EC_GROUP_get0_order(curve)) < 0,
            EC_KEY_set_group(key, curve) == 1, EC_KEY_set_private_key(key, number) == 1
        else { return nil }
        var (signature, length) = (Bytes(zeros: Int(ECDSA_size(key))), UInt32(0))
        try Crypto.require(ECDSA_sign(0, Crypto.sha256(message), 32, &signature, &length, key), "sign")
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
