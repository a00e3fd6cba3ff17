import FoundationEssentials
import Glibc
import KeywayVirtual

/// libkeyway-hid.so (Integrations/hid), which shows a served key to the programs that load it as a hidraw device.
struct HIDPreload {
    private static let name = "libkeyway-hid.so"

    private let path: String

    /// Finds the library beside this program, as in the build folder, or where it is installed.
    init() throws {
        let program =
            (try? FileManager.default.destinationOfSymbolicLink(atPath: "/proc/self/exe")) ?? "/usr/bin/keyway"
        let folder = URL(filePath: program).deletingLastPathComponent()
        let prefix = folder.deletingLastPathComponent()
        let places = [folder, prefix.appending(path: "lib/keyway"), prefix.appending(path: "libexec/keyway")]
            .map { $0.appending(path: Self.name).path }
        guard let found = places.first(where: { access($0, R_OK) == 0 }) else {
            throw KeywayError(
                .cannotServe, "--hid needs a library that is at neither \(places.joined(separator: " nor "))",
                remedy: "build keyway with `make`, and install it with `make install` or from its Debian package")
        }
        path = found
    }

    /// Whether LD_PRELOAD can hold `path`. The loader splits it at spaces and colons, and expands dollar signs.
    static func canName(_ path: String) -> Bool { !path.utf8.contains(where: " :$".utf8.contains) }

    /// The variables that load the library, after any that the user preloads, for the key served in `folder`.
    func variables(for folder: String) throws -> ChildProcess.EnvironmentChanges {
        let library = Self.canName(path) ? path : "\(folder)/\(Self.name)"
        guard library == path || symlink(path, library) == 0 else {
            throw KeywayError(.cannotServe, "cannot make the link \(library): \(Errno())")
        }
        let earlier = getenv("LD_PRELOAD").map { Bytes(UnsafeRawBufferPointer(start: $0, count: strlen($0))) } ?? []
        let list = (earlier.isEmpty ? [] : earlier + ":".utf8) + library.utf8
        return ["LD_PRELOAD": list, "KEYWAY_HID": Bytes(folder.utf8)]
    }
}
