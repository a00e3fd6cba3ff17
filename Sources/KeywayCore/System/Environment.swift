import Glibc

/// An environment variable; nil if it is unset or empty.
package func environmentValue(_ name: String) -> String? {
    getenv(name).map { String(cString: $0) }.flatMap { $0.isEmpty ? nil : $0 }
}

/// An environment variable that holds a secret or a path; nil if it is unset or empty.
///
/// Throws if it is not UTF-8. Replacing the invalid bytes would make two PINs equal, or name another file.
package func environmentText(_ name: String) throws -> String? {
    guard let value = getenv(name), value.pointee != 0 else { return nil }
    guard let text = String(validatingCString: value) else {
        throw KeywayError(.malformedInput, "the variable \(name) is not UTF-8 text", remedy: "set it in UTF-8")
    }
    return text
}
