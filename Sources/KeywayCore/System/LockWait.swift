import Glibc

/// One operation's wait for a lock that another process or thread holds.
package struct LockWait {
    /// What a program wants of all its waits for a lock.
    package struct Policy: Sendable {
        /// Replaces each wait's own time limit.
        package var patience: Duration?
        /// Is told, once for each wait, of one that has lasted half a second.
        package var notify: (@Sendable (String) -> Void)?
    }

    package static let policy = Locked(Policy())
    /// `F_OFD_SETLK`, which Glibc's module hides. Unlike `F_SETLK`, it also excludes other threads of this process.
    package static let setLockOfOpenFile: Int32 = 37

    private let waiter: Waiter
    private let limit: ContinuousClock.Instant
    private var noticeTime: ContinuousClock.Instant?
    private var pause = Duration.milliseconds(1)

    package init(_ waiter: Waiter, atMost patience: Duration = .seconds(60)) {
        let now = ContinuousClock.now
        self.waiter = waiter
        limit = now + (Self.policy.value.patience ?? patience)
        noticeTime = now + .milliseconds(500)
    }

    /// Whether the wait is still within its time limit. Throws if the waiter is stopped or the task is cancelled.
    package func mayContinue() throws -> Bool {
        if Task.isCancelled { throw KeywayError.cancelled }
        try waiter.check()
        return .now < limit
    }

    /// Sleeps before the next try for the lock on `name`, a little longer each time. Returns false once the time limit
    /// has passed.
    package mutating func pauseBeforeRetry(for name: String) throws -> Bool {
        guard try mayContinue() else { return false }
        if let due = noticeTime, due <= .now {
            noticeTime = nil
            Self.policy.value.notify?("Waiting for another program, which is using \(name).")
        }
        try waiter.pause(pause)
        pause = min(pause * 2, .milliseconds(25))
        return true
    }

    /// Locks one byte of `file`, until it is closed. `type` is `F_RDLCK` or `F_WRLCK`. Returns false once the time
    /// limit has passed.
    package mutating func lock(_ file: Descriptor, named name: String, type: Int32, at offset: off_t = 0) throws -> Bool
    {
        var range = flock(l_type: Int16(type), l_whence: Int16(SEEK_SET), l_start: offset, l_len: 1, l_pid: 0)
        while fcntl(file.raw, Self.setLockOfOpenFile, &range) != 0 {
            guard errno == EAGAIN || errno == EACCES else { throw Errno() }
            guard try pauseBeforeRetry(for: name) else { return false }
        }
        return true
    }

    /// Opens the regular file at `path` and locks it: shared if `flags` is `O_RDONLY`. Nil once the time limit has passed.
    package mutating func lockFile(_ path: String, _ flags: Int32) throws -> Descriptor? {
        while true {
            let file = try Descriptor(open: path, flags | O_NONBLOCK)
            var (opened, named) = (stat(), stat())
            fstat(file.raw, &opened)
            let kind = opened.st_mode & S_IFMT
            guard kind == S_IFREG else { throw Errno(kind == S_IFDIR ? EISDIR : EINVAL) }
            guard try lock(file, named: path, type: flags == O_RDONLY ? F_RDLCK : F_WRLCK) else { return nil }
            // The file may have been removed or replaced during the wait. Only the one at the path counts.
            if stat(path, &named) == 0, named.st_ino == opened.st_ino { return file }
        }
    }
}
