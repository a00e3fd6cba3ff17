import Glibc

/// Where Keyway keeps its files.
package enum DataFolder {
    /// `KEYWAY_HOME`, or else `keyway` in the XDG data folder. It need not exist yet.
    package static func path(environment: (String) throws -> String? = environmentText) throws -> String {
        if let chosen = try environment("KEYWAY_HOME") { return chosen }
        // Ignore a relative path, as the XDG specification requires.
        if let data = try environment("XDG_DATA_HOME"), data.hasPrefix("/") { return "\(data)/keyway" }
        if let home = try environment("HOME") { return "\(home)/.local/share/keyway" }
        throw KeywayError(
            .storageUnavailable, "there is no data folder, because HOME is not set",
            remedy: .chooseDataFolder)
    }

    /// The path of the file `name` in `folder`, by default the data folder, which is made if it is missing.
    package static func file(_ name: String, in folder: String? = nil) throws -> String {
        let folder = try folder ?? path()
        try create(folder)
        return "\(folder)/\(name)"
    }

    /// Makes a folder and any missing parents, for their owner alone. Those that exist keep their mode.
    package static func create(_ folder: String) throws {
        if access(folder, F_OK) != 0, errno == ENOENT, let slash = folder.lastIndex(of: "/"), slash != folder.startIndex
        {
            try create(String(folder[..<slash]))
        }
        do { try NewEntry.folder(folder) } catch {
            guard error.code != EEXIST else { return }
            throw KeywayError(
                .storageUnavailable, "cannot make the folder \(folder): \(error)",
                remedy: .chooseDataFolder)
        }
    }
}

extension Remedy {
    fileprivate static let chooseDataFolder = Remedy(
        "choose a data folder that you may write to",
        hint: "set KEYWAY_HOME to a folder that you may write to")
}
