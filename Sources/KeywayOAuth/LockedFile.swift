internal import CLinux
import Glibc

/// A file of secrets, open and locked for as long as this lives.
///
/// It is locked and rewritten in place. Renaming a new file over it would take the owner away and leave the old
/// contents under each hard link and bind mount, and a mount cannot be seen from outside its container.
///
/// A kill or a power cut can tear a write of several pages. So where the folder allows, the new contents first go to a
/// draft, `.NAME.new`, from which the next process finishes the write.
final class LockedFile: Sendable {
    enum Purpose { case reading, changing, creatingOrChanging }

    /// How much a real server's tokens may grow in one reply.
    private static let spareBytes: off_t = 64 << 10
    private static let pageBytes = 4096

    let path: String
    /// What the file holds, or will hold once an interrupted write is finished.
    let contents: Bytes
    /// Whether a write was interrupted. Opening the file for a change finishes it.
    let isUnfinished: Bool
    private let file: Descriptor
    private let target: String
    private let folder: String
    private let draftPath: String
    private let wasMissing: Bool

    /// Waits for the lock, which readers share, for `patience` at most.
    init(_ path: String, for purpose: Purpose, patience: Duration, waiter: Waiter) throws {
        let wasMissing = purpose == .creatingOrChanging && access(path, F_OK) != 0
        let (file, target, stored): (Descriptor, String, Bytes)
        do {
            file = try Self.lock(path, for: purpose, wait: LockWait(waiter, atMost: patience))
            guard let resolved = realpath(path, nil) else { throw Errno() }
            defer { free(resolved) }
            target = String(cString: resolved)
            stored = try file.readToEnd(path)
        } catch let error as Errno {
            guard purpose == .reading else { throw Self.unwritable(path, error) }
            throw error.reading(path)
        }
        let name = target.split(separator: "/").last ?? ""
        let folder = String(target.dropLast(name.count))
        let draftPath = "\(folder).\(name).new"
        let draft = Self.draft(at: draftPath, toReplace: stored, in: file)
        (self.path, self.file, self.target, self.folder, self.draftPath) = (path, file, target, folder, draftPath)
        (self.wasMissing, contents, isUnfinished) = (wasMissing, draft ?? stored, draft != nil)
        guard purpose != .reading, let draft else { return }
        do { try overwrite(with: draft) } catch let error as Errno { throw Self.unwritable(path, error) }
    }

    deinit {
        if wasMissing, file.status.st_size == 0 { unlink(target) }
    }

    /// Throws unless the file can be kept from other users. In a shared folder such as /tmp, another user could have
    /// put it there to read what root writes.
    func requirePrivate() throws {
        var folder = stat()
        stat(self.folder, &folder)
        guard file.status.st_uid != geteuid(), geteuid() != 0 || folder.st_mode & S_ISVTX != 0 else { return }
        throw KeywayError(.tokenFileUnwritable, "cannot write \(path): it is another user's", remedy: "name a new file")
    }

    /// Sets room aside. Call it before asking a server for the next contents, so that a full disk loses nothing.
    func reserve() throws {
        let size = file.status.st_size + Self.spareBytes
        var limit = rlimit()
        getrlimit(__rlimit_resource_t(RLIMIT_FSIZE.rawValue), &limit)
        guard limit.rlim_cur >= size else { throw Self.unwritable(path, Errno(EFBIG)) }
        guard fallocate(file.raw, FALLOC_FL_KEEP_SIZE, 0, size) != 0, errno != EOPNOTSUPP else { return }
        throw Self.unwritable(path, Errno())
    }

    /// Makes `json` the contents, and the mode 0600. They are on disk when this returns.
    func replace(with json: Bytes) throws {
        do {
            fchmod(file.raw, 0o600)
            // The file grows first, by spaces, so that a full disk leaves the old document whole.
            let size = try Errno.check { lseek(file.raw, 0, SEEK_END) }
            do { try file.write(Self.spaces(json.count - size)) } catch {
                ftruncate(file.raw, size)
                throw error
            }
            writeDraft(json)
            try overwrite(with: json)
        } catch let error as Errno {
            throw Self.unwritable(path, error)
        }
    }

    /// One write covers all the old contents, so the file is a whole document before and after each call.
    private func overwrite(with json: Bytes) throws {
        try Errno.check { lseek(file.raw, 0, SEEK_SET) }
        try file.write(json + Self.spaces(file.status.st_size - json.count))
        try Errno.check { ftruncate(file.raw, json.count) }
        try Errno.check { fsync(file.raw) }
        unlink(draftPath)
        if wasMissing, let directory = try? Descriptor(open: folder, O_RDONLY) { fsync(directory.raw) }
    }

    /// The draft gets the file's owner, who must be able to read one that root leaves.
    private func writeDraft(_ json: Bytes) {
        unlink(draftPath)
        guard let draft = try? Descriptor(open: draftPath, O_WRONLY | O_CREAT | O_EXCL) else { return }
        guard fchown(draft.raw, file.status.st_uid, .max) == 0, (try? draft.write(json)) != nil else { return }
        fsync(draft.raw)
    }

    /// The contents of a whole draft whose write to `file` had not begun, or was torn. Nil for one that later contents
    /// have overtaken, as those written under another name of the file.
    private static func draft(at path: String, toReplace stored: Bytes, in file: Descriptor) -> Bytes? {
        guard let draft = try? Descriptor(open: path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK),
            draft.status.st_uid == file.status.st_uid, draft.status.st_mode & S_IFMT == S_IFREG,
            let bytes = try? draft.readToEnd(path), let new = try? JSONValue(parsing: bytes),
            new.isSignIn
        else { return nil }
        let (drafted, changed) = (draft.status.st_mtim, file.status.st_mtim)
        if (drafted.tv_sec, drafted.tv_nsec) >= (changed.tv_sec, changed.tv_nsec) { return bytes }
        guard let old = try? JSONValue(parsing: stored) else { return stored.first == bytes.first ? bytes : nil }
        // A tear inside a string leaves valid JSON.
        let isLater = old["expires_at"]?.double ?? 0 > new["expires_at"]?.double ?? 0
        return stored.starts(with: bytes.prefix(pageBytes)) && !isLater ? bytes : nil
    }

    private static func lock(_ path: String, for purpose: Purpose, wait: LockWait) throws -> Descriptor {
        var wait = wait
        let flags = purpose == .reading ? O_RDONLY : purpose == .changing ? O_RDWR : O_RDWR | O_CREAT
        // The file has been read as a token file by now, and gets this mode when it is written.
        if purpose == .changing, access(path, W_OK) != 0 { chmod(path, 0o600) }
        guard let file = try wait.lockFile(path, flags) else {
            throw KeywayError(
                .tokenFileLocked, "timed out: another program is keeping \(path) locked",
                remedy: "let that program finish; if it was stopped with Ctrl-Z, resume it with fg")
        }
        return file
    }

    private static func spaces(_ count: Int) -> Bytes { Bytes(repeating: UInt8(ascii: " "), count: max(count, 0)) }

    private static func unwritable(_ path: String, _ error: Errno) -> KeywayError {
        KeywayError(
            .tokenFileUnwritable, "cannot write \(path): \(error.code == EINVAL ? "not a regular file" : "\(error)")",
            remedy: "keep it where you may write to it, on a disk with room")
    }
}

extension Descriptor {
    fileprivate var status: stat {
        var status = stat()
        fstat(raw, &status)
        return status
    }
}
