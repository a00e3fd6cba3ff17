internal import CCrypto
import FoundationEssentials
import Glibc

/// An X.509 certificate.
package final class Certificate: @unchecked Sendable {
    let raw: OpaquePointer

    init(owning raw: OpaquePointer) { self.raw = raw }

    /// Reads a DER certificate. Nil unless `der` is one certificate with nothing after it.
    package convenience init?(der: Bytes) {
        guard DER(der) != nil, let raw = Crypto.parse(der: der, { d2i_X509(nil, $0, $1) }) else { return nil }
        self.init(owning: raw)
    }

    deinit { X509_free(raw) }

    package func der() throws -> Bytes { try Crypto.der { i2d_X509(raw, $0) } }

    /// The subject's public key. Nil for a kind of key that Keyway lacks.
    package var publicKey: PublicKey? {
        guard let handle = OpenSSLKey(owning: X509_get_pubkey(raw)), let kind = handle.kind else { return nil }
        return PublicKey(kind: kind, handle: handle)
    }

    package var version: Int { X509_get_version(raw) + 1 }
    package var isAuthority: Bool { X509_get_extension_flags(raw) & UInt32(EXFLAG_CA) != 0 }
    package var hasEmptySubject: Bool { X509_NAME_entry_count(X509_get_subject_name(raw)) == 0 }
    /// The subject as RFC 2253 writes it, such as `CN=Key,O=Maker`.
    package var subjectName: String { Self.text(of: X509_get_subject_name(raw)) }
    package var issuerName: String { Self.text(of: X509_get_issuer_name(raw)) }
    /// In hex.
    package var serialNumber: String { Self.bytes(of: X509_get0_serialNumber(raw)).hex }
    package var notBefore: Date? { Self.date(of: X509_get0_notBefore(raw)) }
    package var notAfter: Date? { Self.date(of: X509_get0_notAfter(raw)) }

    /// The SHA-1 of the public key's bits, in hex, by which FIDO's metadata lists U2F keys.
    package var keyIdentifier: String? { try? Crypto.sha1(Self.bytes(of: X509_get0_pubkey_bitstr(raw))).hex }

    /// Whether it is a certificate for exactly that host. A wildcard does not count.
    package func isFor(host: String) -> Bool {
        X509_check_host(raw, host, 0, UInt32(X509_CHECK_FLAG_NO_WILDCARDS), nil) == 1
    }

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
        return (Self.bytes(of: value), X509_EXTENSION_get_critical(found) == 1)
    }

    private static func text(of name: OpaquePointer?) -> String {
        let output = BIO_new(BIO_s_mem())
        defer { BIO_free(output) }
        guard output != nil, X509_NAME_print_ex(output, name, 0, keyway_name_format) > 0 else { return "" }
        var text = Bytes(zeros: BIO_ctrl_pending(output))
        BIO_read(output, &text, Int32(clamping: text.count))
        return String(decoding: text, as: UTF8.self).printable
    }

    private static func date(of time: keyway_asn1_string?) -> Date? {
        var parts = tm()
        guard let time, ASN1_TIME_to_tm(time, &parts) == 1 else { return nil }
        return Date(timeIntervalSince1970: Double(timegm(&parts)))
    }

    private static func bytes(of string: keyway_asn1_string?) -> Bytes {
        string.map { Bytes(UnsafeBufferPointer(start: ASN1_STRING_get0_data($0), count: Int(ASN1_STRING_length($0)))) }
            ?? []
    }
}
