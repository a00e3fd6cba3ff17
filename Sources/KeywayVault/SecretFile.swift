import Glibc
import KeywayStorage

/// Where a ``SealedSecret`` is kept. A change is written beside it and renamed, so the file is always whole.
package struct SecretFile: Sendable {
    package let path: String

    package init(path: String) { self.path = path }

    package func read() async throws -> SealedSecret {
        try await WorkerThread.run { try SealedSecret(Descriptor.contents(of: path, waiter: $0), name: path) }
    }

    /// Throws now if ``create(_:)`` or ``change(_:_:)`` would fail later, so that a wrong path costs no touch.
    package func requireWritable(isNew: Bool) throws {
        var status = stat()
        if isNew, lstat(path, &status) == 0 { throw unwritable(Errno(EEXIST)) }
        guard access(place.folder, W_OK) == 0, isNew || access(path, W_OK) == 0 else { throw unwritable(Errno()) }
    }

    package func create(_ secret: SealedSecret) throws { try write(secret, isNew: true) }

    /// Changes the keys of the file as it is now, which may not be as it was `seen`. Other processes wait meanwhile.
    package func change(_ seen: SealedSecret, _ edit: @escaping @Sendable (inout SealedSecret) throws -> Void)
        async throws
    {
        try await WorkerThread.run { waiter in
            var wait = LockWait(waiter)
            do {
                guard let file = try wait.lockFile(path, O_RDWR) else { throw Errno(EBUSY) }
                var secret = try SealedSecret(file.readToEnd(path), name: path)
                guard secret.salt == seen.salt else {
                    throw KeywayError(.storageUnavailable, "\(path) now holds another secret", remedy: "try again")
                }
                try edit(&secret)
                try withExtendedLifetime(file) { try write(secret, isNew: false) }
            } catch let error as Errno {
                throw unwritable(error)
            }
        }
    }

    /// The file's folder, with a slash, and its name there. A symbolic link is followed, so that it stays a link.
    private var place: (folder: String, name: String) {
        let resolved = realpath(path, nil)
        defer { free(resolved) }
        let target = resolved.map { String(cString: $0) } ?? path
        let name = target.split(separator: "/").last ?? ""
        return (name.count == target.count ? "./" : String(target.dropLast(name.count)), String(name))
    }

    private func write(_ secret: SealedSecret, isNew: Bool) throws {
        let (folder, name) = place
        // No lock is held for a new file, so its draft has a name of its own.
        let draftPath = "\(folder).\(name).\(isNew ? secret.salt.prefix(4).hex : "new")"
        var old = stat()
        unlink(draftPath)
        do {
            let draft = try Descriptor(open: draftPath, O_WRONLY | O_CREAT | O_EXCL)
            try draft.write(secret.contents)
            try Errno.check { fsync(draft.raw) }
            // The empty file claims the name, which a rename would take from whoever got there first. It is made this
            // late so that a kill during the write leaves nothing in the way.
            if isNew { try NewEntry.file(path) }
            try Errno.check { stat(path, &old) }
            // Only root may give a file away, and FAT has no owners or modes.
            _ = (fchown(draft.raw, old.st_uid, old.st_gid), fchmod(draft.raw, old.st_mode & 0o777))
            try Errno.check { rename(draftPath, folder + name) }
        } catch let error as Errno {
            unlink(draftPath)
            throw unwritable(error)
        }
        if let directory = try? Descriptor(open: folder, O_RDONLY) { fsync(directory.raw) }
    }

    private func unwritable(_ error: Errno) -> KeywayError {
        guard error.code == EEXIST else {
            return KeywayError(
                .storageUnavailable, "cannot write \(path): \(error); nothing was changed",
                remedy: "keep it in a folder that you may write to, on a disk with room")
        }
        return KeywayError(
            .invalidInput, "\(path) already exists, and is never overwritten",
            remedy: "name a new file; keyway secret add lets another key open this one")
    }
}
