internal import KeywayStorage

extension Connection {
    /// The one row of `identity` or `settings`.
    func onlyRow(_ sql: String) throws -> Row {
        guard let row = try row(sql) else { throw damaged("the key's settings are missing") }
        return row
    }

    func profile() throws -> VirtualKey.Profile {
        let json = try onlyRow("SELECT profile FROM identity").bytes("profile")
        guard let profile = try? VirtualKey.Profile(JSONValue(parsing: json)) else {
            throw damaged("its profile cannot be read")
        }
        return profile
    }

    /// Secret bytes for a new credential: random, or on a seeded key the next in a sequence that the seed fixes.
    func drawSecret() throws -> Bytes {
        let identity = try onlyRow("SELECT seed, draws FROM identity")
        guard let seed = try identity.optionalBytes("seed") else { return try Crypto.random(32) }
        try execute("UPDATE identity SET draws = draws + 1")
        return try Crypto.hmacSHA256(key: seed, Bytes(bigEndian: Int64(try identity.int("draws"))))
    }

    /// The serialized large-blob array with its checksum; at first, that of an empty array.
    func largeBlobs() throws -> Bytes {
        try row("SELECT serialized FROM large_blobs")?.bytes("serialized") ?? LargeBlobArray.serialized([])
    }

    func setLargeBlobs(_ serialized: Bytes) throws { try execute("REPLACE INTO large_blobs VALUES (1, ?)", serialized) }

    func fingerprints() throws -> [(id: Bytes, name: String?)] {
        try rows("SELECT id, name FROM fingerprints ORDER BY rowid").map {
            try ($0.bytes("id"), $0.optionalText("name"))
        }
    }

    func addFingerprint(id: Bytes) throws { try execute("REPLACE INTO fingerprints (id) VALUES (?)", id) }

    /// Renames a fingerprint. False if there is no such fingerprint.
    func renameFingerprint(id: Bytes, to name: String) throws -> Bool {
        try execute("UPDATE fingerprints SET name = ? WHERE id = ?", name, id) > 0
    }

    /// Removes a fingerprint. False if there is no such fingerprint.
    func removeFingerprint(id: Bytes) throws -> Bool { try execute("DELETE FROM fingerprints WHERE id = ?", id) > 0 }
}
