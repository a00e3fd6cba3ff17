import Glibc

/// Host names as browsers see them. libidn2 and libpsl are loaded only for the names that need them.
package enum DomainName {
    /// Lower-case ASCII, with international labels in their `xn--` form. Nil if it is not a domain name.
    static func ascii(_ name: String) throws -> String? {
        let converted = name.utf8.allSatisfy { $0 < 0x80 } ? name.lowercased() : try idn.get().ascii(name)
        guard let converted, converted.utf8.count <= 254 else { return nil }
        let labels = withoutRootDot(converted).split(separator: ".", omittingEmptySubsequences: false)
        let isValid = labels.allSatisfy { label in
            (1...63).contains(label.count) && label.allSatisfy { $0.isLetter || $0.isNumber || $0 == "-" || $0 == "_" }
        }
        return isValid ? converted : nil
    }

    package static func relyingPartyID(_ text: String) throws -> String {
        guard let id = try ascii(text) else {
            throw KeywayError(
                .originRefused, "the rp id \(text.quoted) is not a domain name",
                remedy: "an rp id has no scheme, port or path: example.com")
        }
        return id
    }

    /// Whether a lower-case host is this machine: `localhost`, a name under it, or a loopback address in its usual form.
    package static func isLoopback(_ host: String) -> Bool {
        let labels = host.split(separator: ".", omittingEmptySubsequences: false)
        let isAddress = labels.count == 4 && labels.allSatisfy { UInt8($0).map(String.init) == String($0) }
        return host == "[::1]" || labels.last == "localhost" || (isAddress && labels.first == "127")
    }

    /// As in the URL standard, a host whose last label is a number is an IPv4 address.
    static func isAddress(_ host: String) -> Bool {
        let last = host.utf8.split(separator: UInt8(ascii: ".")).last.map(Substring.init) ?? ""
        let isHex = last.hasPrefix("0x") && last.dropFirst(2).allSatisfy(\.isHexDigit)
        return host.hasPrefix("[") || last.allSatisfy(\.isNumber) || isHex
    }

    /// The registrable domain: the public suffix and one more label. Nil if `host` is itself a public suffix.
    static func site(of host: String) throws -> String? {
        try suffixes.get().registrableDomain(withoutRootDot(host)).map { host.hasSuffix(".") ? $0 + "." : $0 }
    }

    private static func withoutRootDot(_ name: String) -> String {
        name.hasSuffix(".") ? String(name.dropLast()) : name
    }

    private static let idn = Result { try InternationalNames() }
    private static let suffixes = Result { try PublicSuffixes() }
}

private struct InternationalNames: Sendable {
    private typealias Output = UnsafeMutablePointer<UnsafeMutablePointer<CChar>?>
    private let lookup: @convention(c) (UnsafePointer<CChar>, Output, Int32) -> Int32

    init() throws {
        let library = try SharedLibrary("libidn2.so.0", package: "libidn2-0", purpose: "for international host names")
        lookup = try library.function("idn2_lookup_u8")
    }

    func ascii(_ name: String) -> String? {
        let (normalizeInput, nontransitional): (Int32, Int32) = (1, 8)
        var output: UnsafeMutablePointer<CChar>?
        defer { free(output) }
        guard !name.utf8.contains(0), lookup(name, &output, normalizeInput | nontransitional) == 0 else { return nil }
        return output.map { String(cString: $0) }
    }
}

/// libpsl's public suffix list. It never changes after loading, so threads may share it.
private struct PublicSuffixes: @unchecked Sendable {
    private let list: OpaquePointer
    private let lookup: @convention(c) (OpaquePointer, UnsafePointer<CChar>) -> UnsafePointer<CChar>?

    init() throws {
        let library = try SharedLibrary(
            "libpsl.so.5", package: "libpsl5", purpose: "to check an rp id that differs from the origin's host")
        let latest: @convention(c) (UnsafePointer<CChar>?) -> OpaquePointer? = try library.function("psl_latest")
        guard let list = latest(nil) else {
            throw KeywayError(
                .missingLibrary, "the public suffix list is not installed", remedy: "sudo apt install publicsuffix")
        }
        self.list = list
        lookup = try library.function("psl_registrable_domain")
    }

    func registrableDomain(_ host: String) -> String? {
        host.withCString { lookup(list, $0).map { String(cString: $0) } }
    }
}
