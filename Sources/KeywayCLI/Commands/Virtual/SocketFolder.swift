import FoundationEssentials
import Glibc
import KeywayVirtual

/// A new folder for a served key's sockets, which only this user can enter.
struct SocketFolder: Sendable {
    let path: String

    var socket: String { "\(path)/key" }
    var control: String { "\(path)/control" }

    /// With `isPreloaded`, LD_PRELOAD may name the folder.
    init(isPreloaded: Bool = false) throws {
        // A socket's path is limited to 107 bytes, and must still hold when the command changes directory.
        let fits = { (path: String) in
            path.hasPrefix("/") && path.utf8.count <= 80 && (!isPreloaded || HIDPreload.canName(path))
        }
        let parent = environmentValue("TMPDIR").flatMap { fits($0) ? $0 : nil } ?? "/tmp"
        var template = Array("\(parent)/keyway-XXXXXX".utf8CString)
        path = try template.withUnsafeMutableBufferPointer { buffer in
            guard let start = buffer.baseAddress, let made = mkdtemp(start) else {
                throw KeywayError(
                    .cannotServe, "cannot make a folder in \(parent): \(Errno())",
                    remedy: "set TMPDIR to a folder that you may write to")
            }
            return String(cString: made)
        }
    }

    /// The variables that lead a child process to the key. Those that are nil must be unset: the user's own PIN,
    /// prompt and fallback belong to a real key, and must not reach a test.
    func variables(pin: String?) -> [String: String?] {
        [
            "KEYWAY_DEVICE": "socket:\(socket)", "KEYWAY_CONTROL": control, "KEYWAY_PIN": pin, "KEYWAY_ASKPASS": nil,
            "KEYWAY_FALLBACK": nil,
        ]
    }

    func remove() { try? FileManager.default.removeItem(atPath: path) }
}
