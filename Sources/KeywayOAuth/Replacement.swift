import FoundationEssentials
import Glibc

/// The next contents of a secret file. They are written beside it with mode 0600 and then renamed over it, so that a
/// reader, or a kill, finds the whole of the old file or the whole of the new.
///
/// Make one before asking a server for what will go in it: a folder that is read-only or full then fails while nothing
/// can be lost. It is also a lock, since one file has one replacement at a time.
final class Replacement: Sendable {
    /// Room for any token reply that a real server sends.
    private static let reservedBytes: off_t = 64 << 10

    /// The file to replace, with symbolic links resolved so that they stay links.
    let target: String
    let draftPath: String
    let draft: Descriptor
    private let folder: String
    /// True once the draft holds something that must not be deleted, or has been renamed.
    private let isKept = Locked(false)

    /// Waits until no other process is replacing `path`. A draft that a killed process left is opened, not emptied.
    init(of path: String, waiter: Waiter) throws {
        target = Self.resolved(path)
        let parts = Self.split(target)
        folder = parts.folder
        draftPath = "\(folder).\(parts.name).new"
        var status = stat()
        do {
            // This follows links as the kernel does, so it refuses a loop, or another user's link in a shared folder.
            if stat(path, &status) != 0 {
                guard errno == ENOENT else { throw Errno() }
            } else if status.st_mode & S_IFMT != S_IFREG {
                throw Errno(status.st_mode & S_IFMT == S_IFDIR ? EISDIR : EINVAL)
            }
            draft = try Self.lock(draftPath, waiter: waiter)
        } catch let error as Errno {
            throw Self.unwritable(target, error)
        }
    }

    deinit {
        if !isKept.value { unlink(draftPath) }
    }

    /// Empties the draft, and sets room aside for the contents.
    func reserve() throws {
        let failure = ftruncate(draft.raw, 0) == 0 ? posix_fallocate(draft.raw, 0, Self.reservedBytes) : errno
        guard failure == 0 else { throw Self.unwritable(target, Errno(failure)) }
    }

    /// Makes `contents` the file. They are on disk when this returns.
    func commit(_ contents: Bytes) throws {
        do {
            try Errno.check { lseek(draft.raw, 0, SEEK_SET) }
            // Cutting it to size first means that a kill right after the write leaves a whole document.
            try Errno.check { ftruncate(draft.raw, off_t(contents.count)) }
            try draft.write(contents)
            try Errno.check { fsync(draft.raw) }
        } catch {
            throw Self.unwritable(target, error)
        }
        try publish()
    }

    /// Renames the draft over the file as it is.
    func publish() throws {
        isKept.withLock { $0 = true }
        guard rename(draftPath, target) == 0 else {
            throw KeywayError(
                .tokenFileUnwritable, "cannot replace \(target): \(Errno()); the new tokens are in \(draftPath)",
                remedy: "move that file over it; in a container, mount the file's folder and not the file")
        }
        if let directory = try? Descriptor(open: folder, O_RDONLY | O_DIRECTORY) { fsync(directory.raw) }
    }

    private static func lock(_ path: String, waiter: Waiter) throws -> Descriptor {
        while true {
            let file = try Descriptor(open: path, O_RDWR | O_CREAT | O_NOFOLLOW | O_NONBLOCK)
            while flock(file.raw, LOCK_EX | LOCK_NB) != 0 {
                guard errno == EWOULDBLOCK else { throw Errno() }
                try waiter.pause(.milliseconds(10))
            }
            // The last holder has renamed or removed its draft, unless it was killed. Only the one at the path counts.
            var (held, named) = (stat(), stat())
            guard fstat(file.raw, &held) == 0, lstat(path, &named) == 0, held.st_ino == named.st_ino else { continue }
            // In a shared folder, another user could have put it there to read what is written.
            guard held.st_uid == geteuid(), held.st_mode & S_IFMT == S_IFREG else { throw Errno(EACCES) }
            try Errno.check { fchmod(file.raw, 0o600) }
            return file
        }
    }

    /// Where `path` leads. Unlike `realpath`, it also follows a link to a file that does not exist yet.
    private static func resolved(_ path: String) -> String {
        var path = path
        // Linux follows 40 links at most.
        for _ in 0..<40 {
            guard let next = try? FileManager.default.destinationOfSymbolicLink(atPath: path) else { break }
            path = next.hasPrefix("/") ? next : split(path).folder + next
        }
        return path
    }

    /// The folder ends in a slash.
    private static func split(_ path: String) -> (folder: String, name: String) {
        guard let slash = path.lastIndex(of: "/") else { return ("./", path) }
        return (String(path[...slash]), String(path[slash...].dropFirst()))
    }

    private static func unwritable(_ path: String, _ error: Errno) -> KeywayError {
        KeywayError(
            .tokenFileUnwritable, "cannot write \(path): \(error.code == EINVAL ? "not a regular file" : "\(error)")",
            remedy: "keep it in a folder that you may write to, on a disk with room")
    }
}
