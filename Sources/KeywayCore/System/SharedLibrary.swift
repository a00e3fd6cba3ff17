import Glibc

/// A C library that is loaded on first use, so that programs which never need it neither pay for it nor install it.
///
/// Keep the functions in a `static let` of `Result`: the library stays loaded for the life of the process.
package struct SharedLibrary: @unchecked Sendable {
    private let handle: UnsafeMutableRawPointer
    private let name: String
    private let debianPackage: String

    package init(_ name: String, package debianPackage: String, purpose: String) throws {
        let system = dlopen(name, RTLD_LAZY | RTLD_LOCAL)
        let cause = dlerror().map { String(cString: $0) } ?? ""
        // The system's comes first, since it gets updates. The wheel, the npm tarball and the archive carry a spare,
        // under a name of its own so that the loader never gives it to a system library.
        guard let handle = system ?? dlopen("keyway-" + name, RTLD_LAZY | RTLD_LOCAL) else {
            // The loader has no error code. Its text starts with the library's own name and ends so only if that is absent.
            guard cause.hasPrefix(name + ":"), cause.hasSuffix(String(cString: strerror(ENOENT))) else {
                throw KeywayError(
                    .missingLibrary, "\(name), which is needed \(purpose), cannot be loaded: \(cause)",
                    remedy: "reinstall \(debianPackage), and check LD_LIBRARY_PATH")
            }
            throw KeywayError(
                .missingLibrary, "\(name) is not installed, and it is needed \(purpose)",
                remedy: "sudo apt install \(debianPackage)", fact: .notInstalled)
        }
        self.handle = handle
        self.name = name
        self.debianPackage = debianPackage
    }

    /// Looks up the function named `symbol`. `Function` must be a `@convention(c)` type that matches the C prototype.
    package func function<Function>(_ symbol: String) throws -> Function {
        guard let address = dlsym(handle, symbol) else {
            throw KeywayError(
                .missingLibrary, "\(name) is too old: it lacks \(symbol)", remedy: "upgrade \(debianPackage)")
        }
        return unsafeBitCast(address, to: Function.self)
    }
}
