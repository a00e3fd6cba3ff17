internal import CCrypto

/// Owns an `EVP_PKEY`. It is never changed once built, which makes it safe to share between threads.
package final class OpenSSLKey: @unchecked Sendable {
    package let raw: OpaquePointer

    init?(owning raw: OpaquePointer?) {
        guard let raw else {
            ERR_clear_error()
            return nil
        }
        self.raw = raw
    }

    deinit { EVP_PKEY_free(raw) }

    /// A key from named parameters. Numbers are big-endian, and `octets` is one parameter that is a byte string.
    static func build(
        type: String, selection: Int32, curve: String? = nil, numbers: [String: Bytes] = [:],
        octets: (name: String, value: Bytes)? = nil
    ) -> OpenSSLKey? {
        // The builder borrows every name and value until it is turned into parameters.
        var strings: [UnsafeMutablePointer<CChar>?] = []
        var integers: [OpaquePointer?] = []
        func kept(_ text: String) -> UnsafeMutablePointer<CChar>? {
            strings.append(strdup(text))
            return strings[strings.count - 1]
        }
        let (builder, context) = (OSSL_PARAM_BLD_new(), EVP_PKEY_CTX_new_from_name(nil, type, nil))
        defer {
            for string in strings { free(string) }
            for integer in integers { BN_clear_free(integer) }
            OSSL_PARAM_BLD_free(builder)
            EVP_PKEY_CTX_free(context)
        }
        guard builder != nil else { return nil }
        if let curve { OSSL_PARAM_BLD_push_utf8_string(builder, kept("group"), kept(curve), 0) }
        for (name, value) in numbers {
            let integer = BN_bin2bn(value, Int32(clamping: value.count), nil)
            integers.append(integer)
            OSSL_PARAM_BLD_push_BN(builder, kept(name), integer)
        }
        let parameters = (octets?.value ?? []).withUnsafeBytes { bytes in
            if let octets {
                OSSL_PARAM_BLD_push_octet_string(builder, kept(octets.name), bytes.baseAddress, bytes.count)
            }
            return OSSL_PARAM_BLD_to_param(builder)
        }
        defer { OSSL_PARAM_free(parameters) }
        var key: OpaquePointer?
        if EVP_PKEY_fromdata_init(context) == 1 { EVP_PKEY_fromdata(context, &key, selection, parameters) }
        return OpenSSLKey(owning: key)
    }

    /// The key's type and curve. Nil for a type or a curve that Keyway lacks.
    var kind: KeyKind? {
        var group = [CChar](repeating: 0, count: 64)
        guard EVP_PKEY_is_a(raw, "EC") == 1, EVP_PKEY_get_group_name(raw, &group, group.count, nil) == 1 else {
            return KeyKind.allCases.first { !$0.isECDSA && EVP_PKEY_is_a(raw, $0.traits.name) == 1 }
        }
        return KeyKind.allCases.first { strcmp($0.traits.name, group) == 0 }
    }

    /// A big-endian parameter, padded to `size` if one is given.
    func number(_ name: String, size: Int? = nil) throws -> Bytes {
        var integer: OpaquePointer?
        try Crypto.require(EVP_PKEY_get_bn_param(raw, name, &integer), "read a key")
        defer { BN_clear_free(integer) }
        var bytes = Bytes(zeros: size ?? Int(BN_num_bits(integer) + 7) / 8)
        try Crypto.require(BN_bn2binpad(integer, &bytes, Int32(bytes.count)), "read a key")
        return bytes
    }

    /// A parameter that is a byte string.
    func octets(_ name: String) throws -> Bytes {
        var count = 0
        try Crypto.require(EVP_PKEY_get_octet_string_param(raw, name, nil, 0, &count), "read a key")
        var bytes = Bytes(zeros: count)
        try Crypto.require(EVP_PKEY_get_octet_string_param(raw, name, &bytes, bytes.count, &count), "read a key")
        return Bytes(bytes.prefix(count))
    }
}
