import Glibc
import KeywayStorage

/// The sole right, among all processes and tasks, to change one record at its server. It ends with ``release()``,
/// or when the process dies.
///
/// It is a lock on one byte of an empty file beside the vault, at an offset that the record's id gives.
struct RecordLock: Sendable {
    private let file: Descriptor

    /// Waits for the lock, by default for five minutes at most.
    init(path: String, id: String, waiter: Waiter) throws {
        // A failure to make the file shows when it is opened.
        try? NewEntry.file(path, ownedLike: path.dropLast("lock".count) + "db")
        let offset = try Crypto.sha256(Bytes(id.utf8)).prefix(3).reduce(0) { $0 << 8 | off_t($1) }
        var wait = LockWait(waiter, atMost: .seconds(300))
        do {
            file = try Descriptor(open: path, O_RDWR | O_CREAT)
            guard try wait.lock(file, named: "the same key", type: F_WRLCK, at: offset) else {
                throw KeywayError(
                    .storageUnavailable, "another program is still changing the same key",
                    remedy: "let that program finish, or close it, and try again")
            }
        } catch let failure as Errno {
            throw KeywayError(.storageUnavailable, "cannot lock \(path): \(failure)")
        }
    }

    func release() {
        var everything = flock(l_type: Int16(F_UNLCK), l_whence: Int16(SEEK_SET), l_start: 0, l_len: 0, l_pid: 0)
        _ = fcntl(file.raw, LockWait.setLockOfOpenFile, &everything)
    }
}
