import KeywayHTTP

/// This machine as one org knows it.
struct Device: Sendable, Equatable {
    let id: String
    let clientInstanceID: String
    let installationID: String
    let platform: DevicePlatform
    /// The name that was chosen for the device. Nil if it goes by the host name.
    var chosenName: String?

    var jsonValue: JSONValue {
        .object([
            "id": id, "clientInstanceId": clientInstanceID, "installationId": installationID,
            "platform": platform.rawValue, "name": chosenName,
        ])
    }
}

extension Device {
    init(stored: JSONField) throws {
        guard let platform = DevicePlatform(rawValue: try stored.text("platform")) else {
            throw KeywayError(.invalidInput, "the platform is neither IOS nor ANDROID")
        }
        self.init(
            id: try stored.text("id"), clientInstanceID: try stored.text("clientInstanceId"),
            installationID: try stored.text("installationId"),
            platform: platform, chosenName: try stored["name"]?.string())
    }
}

/// An enrollment as it is stored. The org has no call that reads one back, so this is the only record.
struct EnrollmentRecord: Sendable, Equatable {
    private static let idPrefix = "enrollment "
    private static let ringName = "verification"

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
    var verificationKeys: KeyRing

    var url: String { "\(org.authenticators)/\(id.percentEncoded)" }

    /// The record's id in the vault. It names the enrollment, so that a user's second one does not overwrite the first.
    var vaultID: String { "\(Self.idPrefix)\(org.origin) \(id)" }

    var stored: Vault.Record {
        let metadata = JSONValue.object([
            "id": id, "methodId": methodID, "userId": userID, "username": username, "orgId": org.id,
            "origin": org.origin, "aliases": org.aliases, "clientId": clientID, "device": device.jsonValue,
            "pending": pendingURL, "ciba": takesCIBA, "state": state.rawValue,
        ])
        var record = Vault.Record(id: vaultID, keys: ["possession": possessionKey], metadata: metadata)
        record.setRing(verificationKeys, named: Self.ringName)
        return record
    }
}

extension EnrollmentRecord {
    typealias Listing = (records: [Self], damaged: [DamagedEnrollment])

    static func all(in vault: Vault.Transaction) throws -> Listing {
        let (records, unread) = try vault.decodeAll { $0.id.hasPrefix(idPrefix) ? try Self($0, in: vault) : nil }
        let damaged = unread.filter { $0.hasPrefix(idPrefix) }.map { vaultID in
            let id = String(vaultID.split(separator: " ", maxSplits: 2).last ?? "").printable
            let error = KeywayError(
                .damagedFile, vault.damaged(vaultID).message,
                remedy: .removing(id) { "restore the data folder from a backup, or \($0) and enroll again" })
            return DamagedEnrollment(id: id, error: error, vaultID: vaultID)
        }
        return (records, damaged)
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
                possessionKey: possessionKey,
                verificationKeys: try record.ring(named: Self.ringName)
                    ?? KeyRing(
                        confirmed: record.keys[Self.ringName],
                        unanswered: (0..<record.keys.count).compactMap { record.keys["unconfirmed \($0)"] }))
        } catch {
            throw vault.damaged(record.id)
        }
    }
}

/// A stored enrollment that cannot be read.
package struct DamagedEnrollment: Sendable {
    package let id: String
    package let error: KeywayError
    let vaultID: String
}

extension JSONField {
    /// A member that identifies something, and so cannot be empty.
    func identifier(_ name: String) throws -> String {
        let id = try text(name)
        guard !id.isEmpty else { throw KeywayError(.invalidInput, "\(name) is empty") }
        return id
    }
}

extension JSONValue {
    static func capabilities(ciba: Bool) -> JSONValue {
        ["transactionTypes": ciba ? ["LOGIN", "CIBA"] : ["LOGIN"]]
    }
}
