internal import CCrypto

/// Bytes that are wiped when the last reference goes, and that print as `<secret>`.
package final class Secret: @unchecked Sendable, CustomStringConvertible, CustomReflectable {
    /// One byte longer than the secret, so that it also serves as a C string.
    private let storage: UnsafeMutableBufferPointer<UInt8>

    package init(_ bytes: some Collection<UInt8>) {
        storage = .allocate(capacity: bytes.count + 1)
        storage.initialize(repeating: 0)
        _ = storage.update(fromContentsOf: bytes)
    }

    deinit {
        OPENSSL_cleanse(storage.baseAddress, storage.count)
        storage.deallocate()
    }

    package var count: Int { storage.count - 1 }
    /// A copy, which nothing wipes: keep it no longer than the call that needs it.
    package var exposed: Bytes { Bytes(storage.dropLast()) }
    package var description: String { "<secret>" }
    package var customMirror: Mirror { Mirror(self, children: []) }

    package func withCString<Result>(_ body: (UnsafePointer<CChar>?) throws -> Result) rethrows -> Result {
        try withExtendedLifetime(self) { try storage.withMemoryRebound(to: CChar.self) { try body($0.baseAddress) } }
    }
}
