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

    func record(_ name: String) throws -> LegacyRecord {
        guard let contents = try read("\(name).json") else { throw KeywayError(.system, "\(name).json has gone") }
        return LegacyRecord(name: name, key: try UserKey(JSONValue(parsing: contents, name: "\(name).json")))
    }

    /// Nil if the record has no key file.
    func privateKey(of record: LegacyRecord) throws -> SigningKey? {
        try read("\(record.name).pem").map { try SigningKey(pem: String(fileContents: $0) ?? "", kid: record.key.kid) }
    }

    /// The key goes first: a record without its key is recognised next time, and a key without its record is not.
    func remove(_ record: LegacyRecord) throws {
        for file in ["\(record.name).pem", "\(record.name).json"] where unlink("\(path)/\(file)") != 0 {
            let failure = Errno()
            guard failure.code == ENOENT else {
                throw KeywayError(.system, "cannot remove \(path)/\(file): \(failure)")
            }
        }
    }

    private func read(_ file: String) throws -> Bytes? {
        do {
            // Without blocking, in case it is a pipe.
            let source = try Descriptor(open: "\(path)/\(file)", O_RDONLY | O_NONBLOCK)
            guard let contents = try source.readToEnd(limit: Limit.documentBytes) else {
                throw Limit.tooLarge(file, limit: Limit.documentBytes)
            }
            return contents
        } catch let failure as Errno {
            if failure.code == ENOENT { return nil }
            throw KeywayError(.system, "cannot read \(file): \(failure)")
        }
    }
}

struct LegacyRecord: Sendable {
    let name: String
    var key: UserKey
}
