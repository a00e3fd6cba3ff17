import Glibc
import Keyway
import KeywayOAuth

/// The file of `--secrets`. It is opened before the ceremony, so that a wrong path costs no touch.
final class SecretsFile {
    private let path: String
    private let file: Descriptor
    private let isRegular: Bool
    /// Whether it was made for this command and has not been written yet.
    private var isPlaceholder: Bool

    /// Takes a new file, an empty one, one that holds an earlier ceremony's secrets, a pipe or a device.
    init(path: String) throws {
        var status = stat()
        (self.path, isPlaceholder) = (path, lstat(path, &status) != 0)
        do {
            // With O_NONBLOCK, a pipe that nobody reads is an error and not an endless wait.
            file = try Descriptor(open: path, O_WRONLY | O_CREAT | O_NONBLOCK)
        } catch {
            throw Self.refusal(path, "\(error)")
        }
        fstat(file.raw, &status)
        isRegular = status.st_mode & S_IFMT == S_IFREG
        guard isPlaceholder || status.st_uid == geteuid() || status.st_mode & S_IFMT == S_IFCHR else {
            throw Self.refusal(path, "it is another user's")
        }
        guard !isRegular || status.st_size == 0 || holdsSecrets else {
            throw Self.refusal(path, "it holds something else, which would be lost")
        }
    }

    deinit {
        if isPlaceholder { unlink(path) }
    }

    func write(_ secrets: JSONValue) throws {
        do {
            if isRegular {
                try Errno.check { fchmod(file.raw, 0o600) }
                try Errno.check { ftruncate(file.raw, 0) }
            }
            try file.write(secrets.fileContents, waiter: Waiter())
            isPlaceholder = false
        } catch {
            throw KeywayError(.system, "cannot write the secrets to \(path): \(error)")
        }
    }

    private var holdsSecrets: Bool {
        guard let members = try? JSONValue(parsing: Descriptor.contents(of: path)).members else { return false }
        return members.allSatisfy { $0 == "prf" && $1["results"] != nil || $0 == "largeBlob" && $1["blob"] != nil }
    }

    private static func refusal(_ path: String, _ cause: String) -> KeywayError {
        KeywayError(
            .invalidInput, "cannot write the secrets to \(path): \(cause)",
            remedy: "give --secrets a new file, in a folder that you may write to")
    }
}
