import FoundationEssentials

extension Vault.Record {
    /// The ring that ``setRing(_:named:)`` stored. Nil if there is none, as in every record that 0.1 wrote.
    package func ring(named name: String) throws -> KeyRing? {
        guard let stored = metadata[Self.member(forRing: name)] else { return nil }
        var ring = KeyRing()
        ring.entries = try JSONField(stored).elements().enumerated().map { index, entry in
            try KeyRing.Entry(stored: entry, sealed: keys[Self.slot(index, ofRing: name)])
        }
        return ring
    }

    /// Stores a ring in this record. Its current key goes in `keys[name]`, where 0.1 reads its only key.
    package mutating func setRing(_ ring: KeyRing, named name: String) {
        keys = keys.filter { $0.key != name && !$0.key.hasPrefix("\(name) spare ") }
        for (index, key) in ring.keys.enumerated() { keys[Self.slot(index, ofRing: name)] = key.sealed }
        metadata[Self.member(forRing: name)] = JSONValue(ring.entries.map(\.jsonValue))
    }

    private static func member(forRing name: String) -> String { "\(name) ring" }

    private static func slot(_ index: Int, ofRing name: String) -> String {
        index == 0 ? name : "\(name) spare \(index)"
    }
}

extension KeyRing.Entry {
    fileprivate var jsonValue: JSONValue {
        .object([
            "kid": key.kid, "protection": key.protection.rawValue, "details": key.details, "serial": serial,
            "status": status.rawValue, "failures": failures, "settledAt": settledAt.timeIntervalSince1970,
            "ruledOut": isRuledOut,
        ])
    }

    fileprivate init(stored: JSONField, sealed: SealedKey?) throws {
        let (fields, counts) = (stored.value, 0..<Int(Int32.max))
        guard let kid = fields["kid"]?.string, let settledAt = fields["settledAt"]?.double,
            let protection = fields["protection"]?.string.flatMap(KeyProtection.init),
            let status = fields["status"]?.string.flatMap(KeyRing.Status.init),
            let serial = fields["serial"]?.int, counts.contains(serial),
            let failures = fields["failures"]?.int, counts.contains(failures),
            // Only the seal is authenticated, so the labels must agree with it.
            sealed.map({ $0.kid == kid && $0.protection == protection }) ?? true
        else { throw KeywayError(.damagedFile, "a stored key's description cannot be read") }
        self.init(
            key: KeyRing.Key(kid: kid, protection: protection, sealed: sealed, details: fields["details"] ?? [:]),
            serial: serial, status: status, settledAt: Date(timeIntervalSince1970: settledAt), failures: failures,
            isRuledOut: fields["ruledOut"] == true)
    }
}
