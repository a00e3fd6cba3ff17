import FoundationEssentials
internal import KeywayStorage

/// A JSON form in which browser tools save the credentials of their own virtual authenticators.
package enum CredentialFormat: String, CaseIterable, Sendable {
    /// The array of WebDriver's Get Credentials (WebAuthn Level 3, section 11).
    case webdriver
    /// The same for the DevTools protocol's `WebAuthn.addCredential`: padded standard base64, and -1 for no counter.
    case devtools
    /// Playwright's storage state, with the array in `credentials`.
    case playwright
}

extension VirtualKey {
    /// Every credential, as an array like that of WebDriver's Get Credentials. It holds the private keys.
    ///
    /// What that form has no place for, such as prf secrets, is in each credential's member `keyway`.
    public func exportCredentials() throws -> Data { try exportCredentials(as: .webdriver, waiter: Waiter()).json() }

    /// Every credential in `format`. One made through U2F has `rpIdHash` in place of `rpId`, which U2F never sends.
    package func exportCredentials(as format: CredentialFormat, waiter: Waiter) throws -> JSONValue {
        let (credentials, blobs) = try store.waiting(with: waiter).read { tables in
            let credentials = try tables.allCredentials().map {
                ($0, try CredentialExtras(of: $0, in: tables, profile: profile))
            }
            return (credentials, try tables.largeBlobEntries())
        }
        let list = JSONValue(
            try credentials.map { credential, extras in
                try waiter.check()
                var json = try credential.webDriverJSON(as: format, largeBlobs: blobs)
                var own = extras.json
                if format == .playwright {
                    for name in ImportedCredential.membersThatPlaywrightLacks { own[name] = json[name] }
                    json = try credential.playwrightJSON()
                }
                json["keyway"] = own
                return json
            })
        return format == .playwright ? ["cookies": [], "origins": [], "credentials": list] : list
    }

    /// Every credential, discoverable or not, without its secrets. The members are named as in `credentials list`.
    package func listCredentials(waiter: Waiter) throws -> JSONValue {
        JSONValue(try store.waiting(with: waiter).read { try $0.allCredentials() }.map(\.summaryJSON))
    }
}

extension Credential {
    /// The credential's blob, if one of these entries of the large-blob array is its own.
    func largeBlob(in entries: [CBOR]) -> Bytes? {
        largeBlobKey.flatMap { LargeBlobEntry.blob(in: entries, key: $0) }
    }

    fileprivate func webDriverJSON(as format: CredentialFormat, largeBlobs: [CBOR]) throws -> JSONValue {
        var saved = SavedCredential(id: id, key: try privateKey(), rpID: rpID, rpIDHash: rpIDHash, userHandle: user?.id)
        (saved.userName, saved.userDisplayName) = (user?.name, user?.displayName)
        (saved.signCount, saved.largeBlob) = (signCount, largeBlob(in: largeBlobs))
        saved.backupFlags = backupFlags
        return try format == .devtools ? saved.json(noCounter: -1) { $0.base64 } : saved.json(noCounter: 0)
    }

    /// Playwright's `userHandle` must be there, so it is empty for a credential that is not discoverable.
    fileprivate func playwrightJSON() throws -> JSONValue {
        let key = try privateKey()
        return .object([
            "id": .base64URL(id), "rpId": rpID, "rpIdHash": rpID == nil ? .base64URL(rpIDHash) : nil,
            "userHandle": .base64URL(user?.id ?? []), "privateKey": .base64URL(try key.pkcs8()),
            "publicKey": .base64URL(try key.publicKey.spki()), "signCount": signCount ?? 0,
        ])
    }

    fileprivate var summaryJSON: JSONValue {
        .object([
            "id": .base64URL(id), "rpId": rpID, "rpIdHash": rpID == nil ? .base64URL(rpIDHash) : nil,
            "userId": user.map { .base64URL($0.id) }, "name": user?.name, "displayName": user?.displayName,
            "algorithm": kind.algorithm.rawValue, "discoverable": isDiscoverable, "signCount": signCount ?? 0,
        ])
    }
}

extension Connection {
    /// The entries of the large-blob array, which is stored with a 16-byte checksum after it.
    func largeBlobEntries() throws -> [CBOR] { CBOR(decoding: try largeBlobs().dropLast(16))?.array ?? [] }
}
