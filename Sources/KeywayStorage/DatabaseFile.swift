internal import CSQLite
import Glibc

/// A database's path, and the errors that name it.
struct DatabaseFile: Sendable {
    /// The file's path; nil for a database in memory.
    let path: String?
    let kind: String

    private var name: String { path ?? "the \(kind) in memory" }

    /// The name to open with SQLite. A relative path gets `./`, so that `:memory:` and `file:…` are ordinary file
    /// names.
    var sqliteName: String { path.map { $0.hasPrefix("/") ? $0 : "./\($0)" } ?? ":memory:" }

    /// Whether both the file and its folder, where the journal goes, may be written.
    var isWritable: Bool {
        let folder = sqliteName[...(sqliteName.lastIndex(of: "/") ?? sqliteName.startIndex)]
        return path == nil || access(sqliteName, W_OK) == 0 && access(String(folder), W_OK) == 0
    }

    func createIfMissing() throws {
        guard let path else { return }
        do { try NewEntry.file(path) } catch {
            guard access(path, F_OK) == 0 else { throw unavailable("cannot create \(name)", error) }
        }
        try requireRegularFile()
    }

    func requireRegularFile() throws {
        guard let path else { return }
        var status = stat()
        if stat(path, &status) != 0 {
            guard errno == ENOENT else { throw unavailable("cannot use \(name)", Errno()) }
            throw KeywayError(.invalidInput, "there is no file \(name)", remedy: "check the path")
        }
        // Refuse a file of one byte, which SQLite would take for an empty one and overwrite.
        guard status.st_mode & S_IFMT == S_IFREG, status.st_size != 1 else { throw foreign }
    }

    var foreign: KeywayError {
        KeywayError(
            .damagedFile, "\(name) is not a Keyway \(kind) file, or is damaged",
            remedy: "check the path, or move the file away to start afresh; it was not changed")
    }

    var locked: KeywayError {
        KeywayError(
            .storageUnavailable, "another program is keeping \(name) locked", remedy: "close that program, or try again"
        )
    }

    func damaged(_ detail: String) -> KeywayError {
        KeywayError(
            .damagedFile, "\(name) is damaged: \(detail)",
            remedy: "restore it from a copy, or move it away to start afresh; it was not changed")
    }

    func newer(version: Int, known: Int) -> KeywayError {
        KeywayError(
            .newerFile, "\(name) was written by a newer Keyway (format \(version); this one reads up to \(known))",
            remedy: "upgrade Keyway; the file was not changed")
    }

    /// The failure of the last call on `handle`. SQLite's messages name columns, never bound values.
    func failure(on handle: OpaquePointer?) -> KeywayError {
        let detail = String(cString: sqlite3_errmsg(handle))
        switch sqlite3_errcode(handle) {
        case SQLITE_NOTADB: return foreign
        case SQLITE_CORRUPT, SQLITE_ERROR: return damaged(detail)
        case SQLITE_FULL: return unavailable("cannot write \(name)", Errno(ENOSPC))
        case SQLITE_READONLY:
            return KeywayError(
                .storageUnavailable, "cannot write \(name): the file or its folder is read-only, or the file was moved",
                remedy: Self.permissionRemedy)
        case SQLITE_BUSY: return locked
        case SQLITE_CANTOPEN, SQLITE_IOERR:
            let cause = sqlite3_system_errno(handle)
            guard cause != 0 else { fallthrough }
            return unavailable("cannot use \(name)", Errno(cause))
        default: return KeywayError(.storageUnavailable, "cannot use \(name): \(detail)")
        }
    }

    private static let permissionRemedy = "you must be allowed to write to both the file and its folder"

    private func unavailable(_ what: String, _ cause: Errno) -> KeywayError {
        let remedy: String? =
            switch cause.code {
            case ENOSPC, EDQUOT, EFBIG: "the disk is full: free some space and try again; nothing was lost"
            case EACCES, EPERM, EROFS: Self.permissionRemedy
            case ENOENT, ENOTDIR: "check that its folder exists"
            default: nil
            }
        return KeywayError(.storageUnavailable, "\(what): \(cause)", remedy: remedy)
    }
}
