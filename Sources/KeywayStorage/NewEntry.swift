internal import CSQLite
import Glibc

/// Makes files and folders for their owner alone. What root makes in another user's folder is that user's, who would
/// otherwise be locked out of it. SQLite does the same for its journal.
package enum NewEntry {
    /// Makes an empty file, for the owner of `model` if that is given. Throws `EEXIST` if there is one.
    ///
    /// It opens no descriptor on the file: closing one would drop the locks that this process holds on it.
    package static func file(_ path: String, ownedLike model: String? = nil) throws(Errno) {
        try make(path, ownedLike: model) { mknodat($0, $1, S_IFREG | 0o600, 0) }
    }

    static func folder(_ path: String) throws(Errno) { try make(path, ownedLike: nil) { mkdirat($0, $1, 0o700) } }

    private static func make(_ path: String, ownedLike model: String?, _ call: (Int32, String) -> Int32) throws(Errno) {
        var owner = stat()
        if geteuid() == 0, let name = path.split(separator: "/").last,
            let parent = try? Descriptor(open: path[..<name.startIndex] + ".", O_RDONLY | O_DIRECTORY),
            model.map({ stat($0, &owner) }) ?? fstat(parent.raw, &owner) == 0, owner.st_uid != 0,
            owner.st_mode & S_ISVTX == 0
        {
            // This thread acts as the owner for one call. A `chown` afterwards could be missed, or led to another file.
            let (group, user) = (setfsgid(owner.st_gid), setfsuid(owner.st_uid))
            let status = withExtendedLifetime(parent) { call(parent.raw, String(name)) }
            _ = (setfsuid(uid_t(truncatingIfNeeded: user)), setfsgid(gid_t(truncatingIfNeeded: group)))
            if status == 0 { return }
        }
        try Errno.check { call(AT_FDCWD, path) }
    }
}
