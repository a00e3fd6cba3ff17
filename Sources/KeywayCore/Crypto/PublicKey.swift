internal import CCrypto

/// A key that checks signatures. The initialisers give nil for anything malformed, a point off its curve included.
package struct PublicKey: Sendable {
    package let kind: KeyKind
    package let handle: OpenSSLKey

    /// For each curve, a key without a point, to be copied. Setting a curve up costs more than a signature check.
    private static let curves: [KeyKind: Locked<OpenSSLKey?>] = Dictionary(
        uniqueKeysWithValues: KeyKind.allCases.map { ($0, Locked(nil)) })

    init(kind: KeyKind, handle: OpenSSLKey) {
        self.kind = kind
        self.handle = handle
    }

    /// From a SEC 1 point, compressed or not, or from the bytes of an EdDSA or ML-DSA key.
    package init?(_ kind: KeyKind, point: Bytes) {
        defer { ERR_clear_error() }
        guard kind.isECDSA else {
            let key = EVP_PKEY_new_raw_public_key_ex(nil, kind.traits.name, nil, point, point.count)
            guard let handle = OpenSSLKey(owning: key) else { return nil }
            self.init(kind: kind, handle: handle)
            return
        }
        let curve = Self.curves[kind]?.withLock { curve in
            curve = curve ?? .build(type: "EC", selection: keyway_select_public_key, curve: kind.traits.name)
            return curve
        }
        guard let curve, point.count > kind.traits.size, let handle = OpenSSLKey(owning: EVP_PKEY_dup(curve.raw)),
            EVP_PKEY_set1_encoded_public_key(handle.raw, point, point.count) == 1
        else { return nil }
        self.init(kind: kind, handle: handle)
    }

    /// An RSA key of 2,048 to 16,384 bits.
    package init?(rsaModulus modulus: Bytes, exponent: Bytes) {
        guard modulus.count <= 2049, exponent.count <= 8, let lowest = exponent.last, lowest & 1 == 1,
            exponent.drop(while: { $0 == 0 }) != [1],
            let handle = OpenSSLKey.build(
                type: "RSA", selection: keyway_select_public_key, numbers: ["n": modulus, "e": exponent]),
            EVP_PKEY_get_bits(handle.raw) >= 2047
        else { return nil }
        self.init(kind: .rsa, handle: handle)
    }

    /// From a COSE key. The caller checks its `alg`, which is read only where nothing else tells the kind.
    package init?(cose: CBOR) {
        guard let type = cose[1]?.int.flatMap(KeyKind.KeyType.init) else { return nil }
        var named: KeyKind? { cose[3]?.int.flatMap { SignatureScheme(COSEAlgorithm(rawValue: $0))?.kind } }
        switch type {
        case .rsa:
            guard let modulus = cose[-1]?.bytes, let exponent = cose[-2]?.bytes,
                let key = PublicKey(rsaModulus: modulus, exponent: exponent)
            else { return nil }
            self.init(kind: named == .rsaPSS ? .rsaPSS : .rsa, handle: key.handle)
        case .algorithmKeyPair:
            guard let kind = named, kind.isMLDSA, let bytes = cose[-1]?.bytes else { return nil }
            self.init(kind, point: bytes)
        case .ellipticCurve, .octetKeyPair:
            guard let curve = cose[-1]?.int,
                let kind = KeyKind.allCases.first(where: { $0.traits.keyType == type && $0.traits.curve == curve }),
                let x = cose[-2]?.bytes, x.count == kind.traits.size
            else { return nil }
            self.init(kind, point: kind.isECDSA ? [4] + x + (cose[-3]?.bytes ?? []) : x)
        }
    }

    /// Whether both hold the same public values.
    package func isSame(as other: PublicKey) -> Bool {
        defer { ERR_clear_error() }
        return EVP_PKEY_eq(handle.raw, other.handle.raw) == 1
    }

    /// The uncompressed SEC 1 point, or the bytes of an EdDSA or ML-DSA key.
    package func point() throws -> Bytes {
        guard kind.isECDSA else { return try handle.octets("pub") }
        return try [4] + handle.number("qx", size: kind.traits.size) + handle.number("qy", size: kind.traits.size)
    }

    /// The COSE key, whose `alg` is this kind's algorithm.
    package func cose() throws -> CBOR {
        let traits = kind.traits
        var key: CBOR = [1: .int(traits.keyType.rawValue), 3: .int(kind.algorithm.rawValue)]
        if kind.isRSA {
            key[-1] = .bytes(try handle.number("n"))
            key[-2] = .bytes(try handle.number("e"))
        } else if kind.isMLDSA {
            key[-1] = .bytes(try point())
        } else {
            let coordinates = Bytes(try point().dropFirst(kind.isECDSA ? 1 : 0)).chunks(of: traits.size)
            key[-1] = traits.curve.map(CBOR.int)
            key[-2] = coordinates.first.map(CBOR.bytes)
            key[-3] = coordinates.dropFirst().first.map(CBOR.bytes)
        }
        return key
    }

    /// Whether OpenSSL refuses to check this key's signatures over SHA-1, as it does on Fedora and RHEL.
    package var isBarredFromSHA1: Bool {
        let context = EVP_MD_CTX_new()
        defer {
            EVP_MD_CTX_free(context)
            ERR_clear_error()
        }
        return kind.traits.digest != nil
            && EVP_DigestVerifyInit_ex(context, nil, Digest.sha1.rawValue, nil, nil, handle.raw, nil) != 1
    }

    /// DER SubjectPublicKeyInfo.
    package func spki() throws -> Bytes { try Crypto.der { i2d_PUBKEY(handle.raw, $0) } }

    /// Checks a signature in this kind's algorithm, or with the `digest` that OpenSSL so names. ECDSA signatures are DER.
    package func isValid(signature: Bytes, for message: Bytes, digest: String? = nil) -> Bool {
        isValid(signature: signature, for: message, scheme: SignatureScheme(kind, digest: digest.flatMap(Digest.init)))
    }

    /// Checks a signature in `scheme`, which must be one for this kind of key. A PSS salt may have any length.
    package func isValid(signature: Bytes, for message: Bytes, scheme: SignatureScheme) -> Bool {
        let context = EVP_MD_CTX_new()
        defer {
            EVP_MD_CTX_free(context)
            ERR_clear_error()
        }
        var settings: OpaquePointer?
        return context != nil && scheme.accepts(self)
            && EVP_DigestVerifyInit_ex(context, &settings, scheme.digest?.rawValue, nil, nil, handle.raw, nil) == 1
            && scheme.setPadding(in: settings, saltLength: RSA_PSS_SALTLEN_AUTO)
            && EVP_DigestVerify(context, signature, signature.count, message, message.count) == 1
    }
}
