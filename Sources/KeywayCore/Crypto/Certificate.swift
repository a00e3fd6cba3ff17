internal import CCrypto

/// An X.509 certificate.
package final class Certificate: @unchecked Sendable {
    private let raw: OpaquePointer

    private init(owning raw: OpaquePointer) { self.raw = raw }

    package convenience init?(der: Bytes) {
        guard let raw = Crypto.parse(der: der, { d2i_X509(nil, $0, $1) }) else { return nil }
        self.init(owning: raw)
    }

    deinit { X509_free(raw) }

    /// Every certificate in some PEM text, or nil if one of them is damaged.
    package static func all(inPEM text: String) -> [Certificate]? {
        let certificates = Crypto.reading(text) { input in
            Array(AnyIterator { PEM_read_bio_X509(input, nil, { _, _, _, _ in -1 }, nil).map(Certificate.init) })
        }
        return certificates.count == text.ranges(of: "-----BEGIN CERTIFICATE-----").count ? certificates : nil
    }

    package func der() throws -> Bytes { try Crypto.der { i2d_X509(raw, $0) } }

    /// Nil for a kind of key that Keyway lacks.
    package var publicKey: PublicKey? {
        guard let handle = KeyHandle(owning: X509_get_pubkey(raw)), let kind = handle.kind else { return nil }
        return PublicKey(kind: kind, handle: handle)
    }

    package var version: Int { X509_get_version(raw) + 1 }
    package var isAuthority: Bool { X509_get_extension_flags(raw) & UInt32(EXFLAG_CA) != 0 }

    /// A field of the subject, by its short name such as `OU`.
    package func subject(_ field: String) -> String? {
        let name = X509_get_subject_name(raw)
        guard let entry = X509_NAME_get_entry(name, X509_NAME_get_index_by_NID(name, OBJ_sn2nid(field), -1)) else {
            return nil
        }
        return (try? Crypto.der { ASN1_STRING_to_UTF8($0, X509_NAME_ENTRY_get_data(entry)) })
            .map { String(decoding: $0, as: UTF8.self) }
    }

    /// The extension with a dotted object identifier: its DER value, and whether it is marked critical.
    package func `extension`(_ identifier: String) -> (value: Bytes, isCritical: Bool)? {
        guard let object = OBJ_txt2obj(identifier, 1) else { return nil }
        defer { ASN1_OBJECT_free(object) }
        guard let found = X509_get_ext(raw, X509_get_ext_by_OBJ(raw, object, -1)),
            let value = X509_EXTENSION_get_data(found)
        else { return nil }
        let bytes = UnsafeBufferPointer(start: ASN1_STRING_get0_data(value), count: Int(ASN1_STRING_length(value)))
        return (Bytes(bytes), X509_EXTENSION_get_critical(found) == 1)
    }

    /// Why no valid path leads from here through `intermediates` to one of `roots`; nil if one does.
    ///
    /// As WebAuthn allows, a root may be an intermediate or this certificate itself.
    package func trustProblem(intermediates: [Certificate], roots: [Certificate]) -> String? {
        let (store, context, chain) = (X509_STORE_new(), X509_STORE_CTX_new(), keyway_chain_new())
        defer {
            X509_STORE_CTX_free(context)
            keyway_chain_free(chain)
            X509_STORE_free(store)
            ERR_clear_error()
            withExtendedLifetime(intermediates) {}
        }
        guard store != nil, context != nil, roots.allSatisfy({ X509_STORE_add_cert(store, $0.raw) == 1 }),
            intermediates.allSatisfy({ keyway_chain_push(chain, $0.raw) > 0 }),
            X509_STORE_set_flags(store, UInt(X509_V_FLAG_PARTIAL_CHAIN)) == 1,
            X509_STORE_CTX_init(context, store, raw, chain) == 1
        else { return "out of memory" }
        if X509_verify_cert(context) == 1 { return nil }
        return String(cString: X509_verify_cert_error_string(Int(X509_STORE_CTX_get_error(context))))
    }
}
