internal import CCrypto

/// A key that signs and agrees on secrets. The failable initialisers give nil for anything malformed.
package struct PrivateKey: Sendable {
    package let kind: KeyKind
    package let handle: OpenSSLKey

    private init?(owning raw: OpaquePointer?) {
        guard let handle = OpenSSLKey(owning: raw), let kind = handle.kind else { return nil }
        self.init(kind: kind, handle: handle)
    }

    private init(kind: KeyKind, handle: OpenSSLKey) {
        self.kind = kind
        self.handle = handle
    }

    /// A new key. RSA keys have 2,048 bits.
    package static func generate(_ kind: KeyKind) throws -> PrivateKey {
        let key =
            switch kind.traits.keyType {
            case .rsa: PrivateKey(owning: generateRSA(type: kind.traits.name))
            case .octetKeyPair, .algorithmKeyPair: PrivateKey(kind, rawValue: try Crypto.random(kind.traits.size))
            case .ellipticCurve: PrivateKey(owning: keyway_generate_ec(kind.traits.name))
            }
        guard let key else { throw Crypto.failure("generate a key") }
        return key
    }

    /// From a big-endian scalar between 1 and the curve's order, or from an EdDSA or ML-DSA seed. Loading
    /// this is much quicker than PKCS #8.
    package init?(_ kind: KeyKind, rawValue: Bytes) {
        guard !kind.isRSA, rawValue.count == kind.traits.size else { return nil }
        if kind.isMLDSA {
            guard
                let handle = OpenSSLKey.build(
                    type: kind.traits.name, selection: keyway_select_key_pair, octets: ("seed", rawValue))
            else { return nil }
            self.init(kind: kind, handle: handle)
            return
        }
        guard kind.isECDSA else {
            self.init(owning: EVP_PKEY_new_raw_private_key_ex(nil, kind.traits.name, nil, rawValue, rawValue.count))
            return
        }
        guard let point = Self.publicPoint(of: rawValue, on: kind),
            let handle = OpenSSLKey.build(
                type: "EC", selection: keyway_select_key_pair, curve: kind.traits.name, numbers: ["priv": rawValue],
                octets: ("pub", point))
        else { return nil }
        self.init(kind: kind, handle: handle)
    }

    package init?(pkcs8: Bytes) {
        self.init(owning: Crypto.parse(der: pkcs8) { d2i_AutoPrivateKey(nil, $0, $1) })
    }

    /// From unencrypted PEM. The failing callback keeps OpenSSL from asking for a pass phrase.
    package init?(pem: String) {
        self.init(owning: Crypto.reading(pem) { PEM_read_bio_PrivateKey($0, nil, { _, _, _, _ in -1 }, nil) })
    }

    package var publicKey: PublicKey { PublicKey(kind: kind, handle: handle) }

    /// What ``init(_:rawValue:)`` takes. RSA keys have none.
    package func rawValue() throws -> Bytes {
        try kind.isECDSA ? handle.number("priv", size: kind.traits.size) : handle.octets(kind.isMLDSA ? "seed" : "priv")
    }

    /// The key in PKCS #8. That of a PS256 key has the type RSASSA-PSS, so it is read back as the same kind.
    package func pkcs8() throws -> Bytes {
        guard let info = EVP_PKEY2PKCS8(handle.raw) else { throw Crypto.failure("export a key") }
        defer { PKCS8_PRIV_KEY_INFO_free(info) }
        return try Crypto.der { i2d_PKCS8_PRIV_KEY_INFO(info, $0) }
    }

    /// Signs in this kind's algorithm. ECDSA signatures are DER.
    package func sign(_ message: Bytes) throws -> Bytes {
        let context = EVP_MD_CTX_new()
        defer { EVP_MD_CTX_free(context) }
        var length = Int(EVP_PKEY_get_size(handle.raw))
        var signature = Bytes(zeros: length)
        var settings: OpaquePointer?
        guard context != nil,
            EVP_DigestSignInit_ex(context, &settings, kind.traits.digest?.rawValue, nil, nil, handle.raw, nil) == 1,
            SignatureScheme(kind).setPadding(in: settings, saltLength: RSA_PSS_SALTLEN_DIGEST),
            EVP_DigestSign(context, &signature, &length, message, message.count) == 1
        else { throw Crypto.failure("sign") }
        return Bytes(signature.prefix(length))
    }

    /// ECDH: the x coordinate of the shared point.
    package func sharedSecret(with peer: PublicKey) throws -> Bytes {
        let context = EVP_PKEY_CTX_new_from_pkey(nil, handle.raw, nil)
        defer { EVP_PKEY_CTX_free(context) }
        var length = kind.traits.size
        var secret = Bytes(zeros: length)
        // OpenSSL need not validate the peer's key: reading it showed that it is on the curve, and the cofactor is 1.
        guard EVP_PKEY_derive_init(context) == 1, EVP_PKEY_derive_set_peer_ex(context, peer.handle.raw, 0) == 1,
            EVP_PKEY_derive(context, &secret, &length) == 1
        else { throw Crypto.failure("agree on a secret") }
        return secret
    }

    private static func generateRSA(type: String) -> OpaquePointer? {
        let context = EVP_PKEY_CTX_new_from_name(nil, type, nil)
        defer { EVP_PKEY_CTX_free(context) }
        var key: OpaquePointer?
        if EVP_PKEY_keygen_init(context) == 1, EVP_PKEY_CTX_set_rsa_keygen_bits(context, 2048) == 1 {
            EVP_PKEY_generate(context, &key)
        }
        return key
    }

    /// The uncompressed public point; nil unless `scalar` is between 1 and the curve's order.
    private static func publicPoint(of scalar: Bytes, on kind: KeyKind) -> Bytes? {
        guard let group = EC_GROUP_new_by_curve_name(OBJ_sn2nid(kind.traits.name)) else { return nil }
        let (number, point) = (BN_bin2bn(scalar, Int32(scalar.count), nil), EC_POINT_new(group))
        defer {
            BN_clear_free(number)
            EC_POINT_free(point)
            EC_GROUP_free(group)
        }
        var bytes = Bytes(zeros: 1 + 2 * kind.traits.size)
        guard number != nil, point != nil, BN_is_zero(number) == 0, BN_cmp(number, EC_GROUP_get0_order(group)) < 0,
            EC_POINT_mul(group, point, number, nil, nil, nil) == 1,
            EC_POINT_point2oct(group, point, POINT_CONVERSION_UNCOMPRESSED, &bytes, bytes.count, nil) == bytes.count
        else { return nil }
        return bytes
    }
}

/// Converts between ECDSA's DER signatures and the fixed-width `r || s` of JOSE.
package enum ECDSASignature {
    package static func fixedWidth(der: Bytes, kind: KeyKind) -> Bytes? {
        guard let signature = Crypto.parse(der: der, { d2i_ECDSA_SIG(nil, $0, $1) }) else { return nil }
        defer { ECDSA_SIG_free(signature) }
        var (r, s) = (Bytes(zeros: kind.traits.size), Bytes(zeros: kind.traits.size))
        guard BN_bn2binpad(ECDSA_SIG_get0_r(signature), &r, Int32(r.count)) > 0,
            BN_bn2binpad(ECDSA_SIG_get0_s(signature), &s, Int32(s.count)) > 0
        else { return nil }
        return r + s
    }

    /// Turns an ECDSA signature from r and s side by side into DER. Nil unless `fixedWidth` is two numbers of the
    /// length that `kind` calls for.
    package static func der(fixedWidth: Bytes, kind: KeyKind) -> Bytes? {
        let size = kind.traits.size
        guard fixedWidth.count == 2 * size, let signature = ECDSA_SIG_new() else { return nil }
        defer { ECDSA_SIG_free(signature) }
        let (r, s) = (BN_bin2bn(fixedWidth, Int32(size), nil), BN_bin2bn(Bytes(fixedWidth[size...]), Int32(size), nil))
        guard ECDSA_SIG_set0(signature, r, s) == 1 else { return nil }
        return try? Crypto.der { i2d_ECDSA_SIG(signature, $0) }
    }
}
