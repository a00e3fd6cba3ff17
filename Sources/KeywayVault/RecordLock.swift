import Glibc
import KeywayStorage

/// The sole right, among all processes and tasks, to change one record at its server. It ends with ``release()``,
/// or when the process dies.
///
/// It is a lock on one byte of an empty file beside the vault, at an offset that the record's id gives.
struct RecordLock: Sendable {
    /// `F_OFD_SETLK`, which Glibc's module hides. Unlike `F_SETLK`, it also excludes other threads of this process.
    private static let setLockOfOpenFile: Int32 = 37

    private let file: Descriptor

    /// Waits for the lock, for five minutes at most.
    init(path: String, id: String, waiter: Waiter) throws {
        // A failure to make the file shows when it is opened.
        try? NewEntry.file(path, ownedLike: path.dropLast("lock".count) + "db")
        let offset = try Crypto.sha256(Bytes(id.utf8)).prefix(3).reduce(0) { $0 << 8 | off_t($1) }
        var range = flock(l_type: Int16(F_WRLCK), l_whence: Int16(SEEK_SET), l_start: offset, l_len: 1, l_pid: 0)
        var wait = LockWait(waiter, atMost: .seconds(300))
        do {
            file = try Descriptor(open: path, O_RDWR | O_CREAT)
            while fcntl(file.raw, Self.setLockOfOpenFile, &range) != 0 {
                guard errno == EAGAIN || errno == EACCES else { throw Errno() }
                guard try wait.pauseBeforeRetry() else {
                    throw KeywayError(
                        .storageUnavailable, "another program is still changing the same key",
                        remedy: "let that program finish, or close it, and try again")
                }
            }
        } catch let failure as Errno {
            throw KeywayError(.storageUnavailable, "cannot lock \(path): \(failure)")
        }
    }

    func release() {
        var everything = flock(l_type: Int16(F_UNLCK), l_whence: Int16(SEEK_SET), l_start: 0, l_len: 0, l_pid: 0)
        _ = fcntl(file.raw, Self.setLockOfOpenFile, &everything)
    }
}
