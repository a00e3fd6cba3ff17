import FoundationEssentials
import Glibc
import KeywayStorage
import KeywayVault

/// The legacy store: records as `NAME.json`, each with its private key as `NAME.pem`.
struct LegacyFolder: Sendable {
    let path: String

    init(_ storage: UserKeyStorageConfig) throws {
        path = try storage.legacyFolder ?? "\(storage.folder ?? DataFolder.path())/legacy-bindings"
    }

    /// The records' names, sorted; none if there is no such folder.
    func names() throws -> [String] {
        guard let directory = opendir(path) else {
            let failure = Errno()
            if failure.code == ENOENT { return [] }
            throw KeywayError(.system, "cannot read the folder \(path): \(failure)")
        }
        closedir(directory)
        let files = try FileManager.default.contentsOfDirectory(atPath: path)
        return files.filter { $0.hasSuffix(".json") && !$0.hasPrefix("._") }.map { String($0.dropLast(5)) }.sorted()
    }

    /// Reads the record in the file `name`. Nil if the record has been removed since it was listed.
    func record(_ name: String) throws -> LegacyRecord? {
        guard let contents = try read("\(name).json") else { return nil }
        return LegacyRecord(name: name, key: try UserKey(JSONValue(parsing: contents, name: "\(name).json")))
    }

    /// Reads the record's private key. Nil if the record has no key file.
    func privateKey(of record: LegacyRecord) throws -> SigningKey? {
        try read("\(record.name).pem").map { try SigningKey(pem: PEM.text(of: $0), kid: record.key.kid) }
    }

    /// Removes the `.pem` and then the `.json`. If this is cut short, the next migration still finds the record.
    func remove(_ record: LegacyRecord) throws {
        for file in ["\(record.name).pem", "\(record.name).json"] where unlink("\(path)/\(file)") != 0 {
            let failure = Errno()
            guard failure.code == ENOENT else {
                throw KeywayError(.system, "cannot remove \(path)/\(file): \(failure)")
            }
        }
    }

    /// Reads a file in the folder. Nil if there is no such file. Anything but a regular file is refused, since reading
    /// a FIFO could wait for ever.
    private func read(_ file: String) throws -> Bytes? {
        var status = stat()
        do {
            let source = try Descriptor(open: "\(path)/\(file)", O_RDONLY | O_NONBLOCK)
            guard fstat(source.raw, &status) == 0, status.st_mode & S_IFMT == S_IFREG else {
                throw KeywayError(.invalidInput, "\(file) is not a regular file", remedy: "move it out of the folder")
            }
            return try source.readToEnd(file)
        } catch let failure as Errno {
            // A broken link is there, although opening it finds nothing.
            if failure.code == ENOENT, lstat("\(path)/\(file)", &status) != 0 { return nil }
            throw KeywayError(.system, "cannot read \(file): \(failure)")
        }
    }
}

/// A record of the legacy store, under its files' name.
struct LegacyRecord: Sendable {
    let name: String
    var key: UserKey
}
