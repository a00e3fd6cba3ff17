import KeywayHTTP

/// This machine as one org knows it.
struct Device: Sendable, Equatable {
    let id: String
    let clientInstanceID: String
    let installationID: String
    let platform: DevicePlatform
    /// Nil if it goes by the host name.
    var chosenName: String?

    var jsonValue: JSONValue {
        .object([
            "id": JSONValue(id), "clientInstanceId": JSONValue(clientInstanceID),
            "installationId": JSONValue(installationID), "platform": JSONValue(platform.rawValue),
            "name": chosenName.map { JSONValue($0) },
        ])
    }
}

extension Device {
    init(stored: JSONField) throws {
        self.init(
            id: try stored.text("id"), clientInstanceID: try stored.text("clientInstanceId"),
            installationID: try stored.text("installationId"),
            platform: DevicePlatform(rawValue: try stored.text("platform")), chosenName: try stored["name"]?.string())
    }
}

/// An enrollment as it is stored. The org has no call that reads one back, so this is the only record.
struct EnrollmentRecord: Sendable, Equatable {
    private static let idPrefix = "enrollment "
    private static let unconfirmedPrefix = "unconfirmed "

    let id: String
    let methodID: String
    let userID: String
    let username: String?
    let org: Org
    let clientID: String
    let device: Device
    let pendingURL: String
    var takesCIBA: Bool
    var state = EnrollmentState.active
    let possessionKey: SealedKey
    var verificationKey: SealedKey?
    /// New verification keys that were sent without a reply, oldest first. The org may hold any one of them instead.
    var unconfirmedKeys: [SealedKey] = []

    var url: String { "\(org.authenticators)/\(id.percentEncoded)" }

    /// By enrollment, never by user: a second enrollment of one user must not overwrite the first.
    var vaultID: String { "\(Self.idPrefix)\(org.origin) \(id)" }

    var stored: Vault.Record {
        var keys = ["possession": possessionKey]
        keys["verification"] = verificationKey
        for (index, key) in unconfirmedKeys.enumerated() { keys["\(Self.unconfirmedPrefix)\(index)"] = key }
        let metadata = JSONValue.object([
            "id": JSONValue(id), "methodId": JSONValue(methodID), "userId": JSONValue(userID),
            "username": username.map { JSONValue($0) }, "orgId": JSONValue(org.id), "origin": JSONValue(org.origin),
            "aliases": .strings(org.aliases), "clientId": JSONValue(clientID), "device": device.jsonValue,
            "pending": JSONValue(pendingURL), "ciba": JSONValue(takesCIBA), "state": JSONValue(state.rawValue),
        ])
        return Vault.Record(id: vaultID, keys: keys, metadata: metadata)
    }
}

extension EnrollmentRecord {
    static func all(in vault: Vault.Transaction) throws -> [Self] {
        try vault.records().filter { $0.id.hasPrefix(idPrefix) }.map { try Self($0, in: vault) }
    }

    /// This enrollment as it is stored now, since another process may have changed it.
    func current(in vault: Vault.Transaction) throws -> Self {
        guard let record = try vault.record(vaultID) else {
            throw KeywayError(.noEnrollment, "the enrollment \(id.quoted) was deleted from this machine")
        }
        return try Self(record, in: vault)
    }

    private init(_ record: Vault.Record, in vault: Vault.Transaction) throws {
        let stored = JSONField(record.metadata)
        guard let possessionKey = record.keys["possession"],
            let state = record.metadata["state"]?.string.flatMap(EnrollmentState.init)
        else { throw vault.damaged(record.id) }
        do {
            let aliases = try stored.required("aliases").elements().map { try $0.string() }
            self.init(
                id: try stored.text("id"), methodID: try stored.text("methodId"), userID: try stored.text("userId"),
                username: try stored["username"]?.string(),
                org: Org(id: try stored.text("orgId"), origin: try stored.text("origin"), aliases: aliases),
                clientID: try stored.text("clientId"), device: try Device(stored: stored.required("device")),
                pendingURL: try stored.text("pending"), takesCIBA: try stored.required("ciba").bool(), state: state,
                possessionKey: possessionKey, verificationKey: record.keys["verification"],
                unconfirmedKeys: (0..<record.keys.count).compactMap { record.keys["\(Self.unconfirmedPrefix)\($0)"] })
        } catch {
            throw vault.damaged(record.id)
        }
    }
}

extension JSONField {
    func text(_ name: String) throws -> String { try required(name).string() }
}

extension JSONValue {
    static func capabilities(ciba: Bool) -> JSONValue {
        ["transactionTypes": .strings(ciba ? ["LOGIN", "CIBA"] : ["LOGIN"])]
    }
}
