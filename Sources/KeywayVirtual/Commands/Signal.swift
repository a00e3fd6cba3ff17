internal import KeywayStorage

/// What a site tells a passkey provider about its credentials (WebAuthn Level 3, "Signal Credential Changes").
///
/// CTAP has no such command, and credential management would need the user. So a virtual platform key takes it as a
/// vendor command, whose parameters are the page's call as JSON: `{"name": …, "options": …}`.
package struct Signal: Sendable {
    static let command: UInt8 = 0x50

    package let relyingPartyID: String
    private let call: JSONValue
    private let change: @Sendable (Connection, _ rpIDHash: Bytes) throws -> Void

    package init(_ call: JSONValue) throws {
        let options = try JSONField(call).required("options")
        (self.call, relyingPartyID) = (call, try options.required("rpId").string())
        switch try JSONField(call).required("name").string() {
        case "signalUnknownCredential":
            let id = try Self.id(options.required("credentialId"))
            change = { tables, site in
                if try tables.credential(id: id)?.rpIDHash == site { try tables.removeCredential(id: id) }
            }
        case "signalAllAcceptedCredentials":
            let user = try Self.id(options.required("userId"))
            let accepted = try options.required("allAcceptedCredentialIds").elements().map(Self.id)
            change = { tables, site in
                guard let held = try tables.credential(rpIDHash: site, userID: user) else { return }
                if !accepted.contains(held.id) { try tables.removeCredential(id: held.id) }
            }
        case "signalCurrentUserDetails":
            let user = try Self.id(options.required("userId"))
            let name = try options.required("name").string().fittedForKey
            let displayName = try options.required("displayName").string().fittedForKey
            change = { tables, site in
                guard let held = try tables.credential(rpIDHash: site, userID: user) else { return }
                try tables.rename(credentialID: held.id, name: name, displayName: displayName)
            }
        case let other: throw KeywayError(.invalidInput, "there is no signal \(other.quoted)")
        }
    }

    /// Sends it to a virtual platform key, and waits a few seconds at most for one that is in use.
    package func send(to key: SecurityKey) async throws {
        let reply = try await WorkerThread.run(deadline: .now + .seconds(5)) { waiter in
            let link = try key.connect(waiter)
            defer { link.close() }
            return try link.exchange(.cbor, [Self.command] + call.encoded, waiter: waiter) { _ in }
        }
        guard reply == [CTAPStatus.ok.rawValue] else {
            throw KeywayError(.keyFault, "\(key.description) did not take the signal")
        }
    }

    /// Carries out the signal in the command's `parameters`.
    static func receive(_ parameters: Bytes, in store: Store) throws {
        guard let signal = try? Signal(JSONValue(parsing: parameters)) else { throw CTAPStatus.invalidParameter }
        try store.write { try signal.change($0, Crypto.sha256(Bytes(signal.relyingPartyID.utf8))) }
    }

    /// Unlike a server's options, a signal must be unpadded base64url: a browser ignores any other.
    private static func id(_ field: JSONField) throws -> Bytes {
        let text = try field.string()
        guard !text.contains(where: "+/=".contains), let bytes = Bytes(base64: text) else {
            throw KeywayError(.invalidInput, "\(field.path) is not base64url")
        }
        return bytes
    }
}
