internal import CCrypto

/// A key that checks signatures. The initialisers give nil for anything malformed, a point off its curve included.
package struct PublicKey: Sendable {
    package let kind: KeyKind
    package let handle: KeyHandle

    /// Setting a curve up costs more than a signature check, so each is set up once and then copied.
    private static let curves: [KeyKind: Locked<KeyHandle?>] = Dictionary(
        uniqueKeysWithValues: KeyKind.allCases.map { ($0, Locked(nil)) })

    init(kind: KeyKind, handle: KeyHandle) {
        self.kind = kind
        self.handle = handle
    }

    /// From a SEC 1 point, compressed or not, or from the bytes of an Edwards key.
    package init?(_ kind: KeyKind, point: Bytes) {
        defer { ERR_clear_error() }
        guard kind.isWeierstrass else {
            let key = EVP_PKEY_new_raw_public_key_ex(nil, kind.traits.name, nil, point, point.count)
            guard let handle = KeyHandle(owning: key) else { return nil }
            self.init(kind: kind, handle: handle)
            return
        }
        let curve = Self.curves[kind]?.withLock { curve in
            curve = curve ?? .build(type: "EC", selection: keyway_select_public_key, curve: kind.traits.name)
            return curve
        }
        guard let curve, point.count > kind.traits.size, let handle = KeyHandle(owning: EVP_PKEY_dup(curve.raw)),
            EVP_PKEY_set1_encoded_public_key(handle.raw, point, point.count) == 1
        else { return nil }
        self.init(kind: kind, handle: handle)
    }

    /// An RSA key of 2,048 to 16,384 bits.
    package init?(rsaModulus modulus: Bytes, exponent: Bytes) {
        guard modulus.count <= 2049, exponent.count <= 8, let lowest = exponent.last, lowest & 1 == 1,
            exponent.drop(while: { $0 == 0 }) != [1],
            let handle = KeyHandle.build(
                type: "RSA", selection: keyway_select_public_key, numbers: ["n": modulus, "e": exponent]),
            EVP_PKEY_get_bits(handle.raw) >= 2047
        else { return nil }
        self.init(kind: .rsa, handle: handle)
    }

    /// From a COSE key, whose `alg` the caller checks.
    package init?(cose: CBOR) {
        if cose[1] == 3, let modulus = cose[-1]?.bytes, let exponent = cose[-2]?.bytes {
            self.init(rsaModulus: modulus, exponent: exponent)
            return
        }
        let kind = KeyKind.allCases.first { cose[1]?.int == $0.traits.keyType && cose[-1]?.int == $0.traits.curve }
        guard let kind, let x = cose[-2]?.bytes, x.count == kind.traits.size else { return nil }
        self.init(kind, point: kind.isWeierstrass ? [4] + x + (cose[-3]?.bytes ?? []) : x)
    }

    /// The uncompressed SEC 1 point, or the bytes of an Edwards key.
    package func point() throws -> Bytes {
        guard kind.isWeierstrass else { return try handle.octets("pub") }
        return try [4] + handle.number("qx", size: kind.traits.size) + handle.number("qy", size: kind.traits.size)
    }

    package func cose() throws -> CBOR {
        let traits = kind.traits
        var key: CBOR = [1: .int(traits.keyType), 3: .int(kind.algorithm.rawValue)]
        if kind == .rsa {
            key[-1] = .bytes(try handle.number("n"))
            key[-2] = .bytes(try handle.number("e"))
        } else {
            let coordinates = Bytes(try point().dropFirst(kind.isWeierstrass ? 1 : 0)).chunks(of: traits.size)
            key[-1] = .int(traits.curve)
            key[-2] = coordinates.first.map(CBOR.bytes)
            key[-3] = coordinates.dropFirst().first.map(CBOR.bytes)
        }
        return key
    }

    /// DER SubjectPublicKeyInfo.
    package func spki() throws -> Bytes { try Crypto.der { i2d_PUBKEY(handle.raw, $0) } }

    /// Checks a signature in this kind's algorithm, or with the `digest` that OpenSSL so names. ECDSA signatures are DER.
    package func isValid(signature: Bytes, for message: Bytes, digest: String? = nil) -> Bool {
        let context = Crypto.singleUseDigestContext()
        defer {
            EVP_MD_CTX_free(context)
            ERR_clear_error()
        }
        return context != nil
            && EVP_DigestVerifyInit_ex(context, nil, digest ?? kind.traits.digest, nil, nil, handle.raw, nil) == 1
            && EVP_DigestVerify(context, signature, signature.count, message, message.count) == 1
    }
}
