/// A credential with its private key, in the JSON form of WebDriver (WebAuthn Level 3, section 11).
package struct SavedCredential: Sendable {
    package var id: Bytes
    package var key: PrivateKey
    /// Nil if the credential was made through U2F, which sends only the hash.
    package let rpID: String?
    package let rpIDHash: Bytes
    /// Nil if the credential is not discoverable.
    package var userHandle: Bytes?
    package var userName: String?
    package var userDisplayName: String?
    /// Nil if the credential has no counter.
    package var signCount: UInt32?
    package private(set) var isBackupEligible: Bool?
    package private(set) var isBackedUp: Bool?
    package var largeBlob: Bytes?

    package init(id: Bytes, key: PrivateKey, rpID: String?, rpIDHash: Bytes, userHandle: Bytes?) {
        (self.id, self.key, self.rpID, self.rpIDHash, self.userHandle) = (id, key, rpID, rpIDHash, userHandle)
    }

    /// Also reads the forms of the DevTools protocol and of Playwright, with what Keyway's exports add in `keyway`.
    /// `counts` says whether a count of zero is a counter, where the JSON does not.
    package init(_ field: JSONField, longestID: Int, counts: Bool) throws {
        let own = field["keyway"]
        func member(_ name: String) -> JSONField? { field[name] ?? own?[name] }
        func text(_ name: String) throws -> String? { try member(name).flatMap { $0.value == "" ? nil : $0 }?.string() }
        let playwrightID = field["credentialId"] == nil ? field["id"] : nil
        id = try (playwrightID ?? field.required("credentialId")).bytes(count: 1...longestID)
        let secret = try field.required("privateKey")
        guard let key = PrivateKey(pkcs8: try secret.bytes().octets) else {
            throw KeywayError(.invalidInput, "\(secret.path) is not a PKCS #8 private key of a kind that WebAuthn uses")
        }
        self.key = key
        // Playwright does not say: each of its credentials that has an account is discoverable.
        let hasAccount = try playwrightID != nil && field["userHandle"]?.string().isEmpty == false
        let isDiscoverable = try field["isResidentCredential"]?.bool() ?? hasAccount
        if let hash = field["rpIdHash"], field["rpId"] == nil, !isDiscoverable {
            (rpID, rpIDHash) = (nil, try hash.bytes(count: 32...32))
        } else {
            let name = try field.required("rpId").string()
            (rpID, rpIDHash) = (name, try Crypto.sha256(Bytes(name.utf8)))
        }
        if isDiscoverable {
            userHandle = try field.required("userHandle").bytes(count: 1...64)
            (userName, userDisplayName) = try (text("userName"), text("userDisplayName"))
        }
        // WebDriver writes "no counter" as null, and the DevTools protocol as -1.
        let count = try field["signCount"]?.int(in: -1...Int(clamping: UInt32.max)) ?? 0
        // A counter that has begun always goes on, since a server takes one that falls back for a clone.
        let hasCounter = try count > 0 || own?["hasCounter"]?.bool() ?? counts
        signCount = hasCounter && field.value["signCount"] != .null ? UInt32(exactly: count) : nil
        isBackupEligible = try member("backupEligibility")?.bool()
        isBackedUp = try member("backupState")?.bool()
        largeBlob = try member("largeBlob")?.bytes().octets
    }

    /// The flags BE and BS.
    package var backupFlags: AuthenticatorData.Flags {
        get { .backup(eligible: isBackupEligible == true, backedUp: isBackedUp == true) }
        set { (isBackupEligible, isBackedUp) = (newValue.contains(.backupEligible), newValue.contains(.backedUp)) }
    }

    /// The JSON, with `noCounter` as the count of a credential that has none, and bytes written as `text`.
    package func json(noCounter: JSONValue, text: (Bytes) -> String = { $0.base64URL }) throws -> JSONValue {
        .object([
            "credentialId": text(id), "isResidentCredential": userHandle != nil, "rpId": rpID,
            "rpIdHash": rpID == nil ? text(rpIDHash) : nil, "privateKey": text(try key.pkcs8()),
            "userHandle": userHandle.map(text), "signCount": signCount?.jsonValue ?? noCounter,
            "largeBlob": largeBlob.map(text), "backupEligibility": isBackupEligible == true,
            "backupState": isBackedUp == true, "userName": userName, "userDisplayName": userDisplayName,
        ])
    }
}

extension JSONField {
    package func int(in range: ClosedRange<Int>) throws -> Int {
        let number = try int()
        guard range.contains(number) else {
            throw KeywayError(.invalidInput, "\(path) is not between \(range.lowerBound) and \(range.upperBound)")
        }
        return number
    }

    package func bytes(count allowed: ClosedRange<Int>) throws -> Bytes {
        let bytes = try exactBytes().octets
        guard allowed.contains(bytes.count) else {
            throw KeywayError(
                .invalidInput,
                "\(path) has \(bytes.count) bytes, and this key takes from \(allowed.lowerBound) to "
                    + "\(allowed.upperBound)"
            )
        }
        return bytes
    }
}
