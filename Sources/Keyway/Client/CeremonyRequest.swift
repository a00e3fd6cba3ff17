import FoundationEssentials

/// Options that have passed the origin rules.
package struct CeremonyRequest<Options: Sendable>: Sendable {
    package var options: Options
    /// Takes the place of the one in the options.
    package let rpID: String
    package let clientDataHash: Bytes
    /// False where only a fingerprint may verify the user. A key with none enrolled is then `missingCapability`.
    package let allowsPIN: Bool
    /// Whether the result is checked. False when a server is being tested, and is to get even a result that it must
    /// refuse.
    package var isChecked = true
    /// What the client data names, for an authenticator that checks the origin again. Nil if there is no client data.
    package var origin: Origin?
    package var topOrigin: Origin?
    /// Whether a registration may overwrite the passkey of the same user id without asking.
    var replacesPasskeys = false
    /// The name, display name or user id that an assertion's account must have.
    package internal(set) var account: String?
    /// The allowed credentials whose prf secret is the one that a key gives without user verification.
    package var unverifiedIDs: [Bytes] = []

    package init(_ options: Options, rpID: String, clientDataHash: Bytes, allowsPIN: Bool = true) {
        self.options = options
        self.rpID = rpID
        self.clientDataHash = clientDataHash
        self.allowsPIN = allowsPIN
    }
}

package typealias CreationRequest = CeremonyRequest<CreationOptions>
package typealias AssertionRequest = CeremonyRequest<RequestOptions>

package struct CreationResult: Sendable {
    package var attestation: AttestationObject
    package var authenticator: AuthenticatorDescription
    package var transports: [Transport]
    package var attachment = AuthenticatorAttachment.crossPlatform
    /// What the authenticator knows. The client drops what was not asked for and fills in what is missing.
    package var extensions = ExtensionResults()

    package init(attestation: AttestationObject, authenticator: AuthenticatorDescription, transports: [Transport]) {
        self.attestation = attestation
        self.authenticator = authenticator
        self.transports = transports
    }

    /// Reads an authenticator's reply to makeCredential. Nil if the reply is malformed.
    package init?(
        _ reply: CTAP2.MakeCredential.Response, authenticator: AuthenticatorDescription, transports: [Transport]
    ) {
        let attestation = AttestationObject(
            format: reply.format, statement: reply.attestationStatement ?? [:],
            authenticatorData: reply.authenticatorData)
        guard let attestation else { return nil }
        self.init(attestation: attestation, authenticator: authenticator, transports: transports)
    }
}

package struct AssertionResult: Sendable {
    package var credentialID: Bytes
    package var authenticatorData: AuthenticatorData
    package var signature: Bytes
    package var account: Account?
    package var authenticator: AuthenticatorDescription
    package var attachment = AuthenticatorAttachment.crossPlatform
    package var extensions = ExtensionResults()

    /// Reads an authenticator's reply to getAssertion. Nil if the reply is malformed. An authenticator may leave the
    /// credential out when `sentIDs` has one entry.
    package init?(_ reply: CTAP2.GetAssertion.Response, sentIDs: [Bytes], authenticator: AuthenticatorDescription) {
        guard let id = reply.credential?.id ?? (sentIDs.count == 1 ? sentIDs.first : nil), !id.isEmpty,
            let data = AuthenticatorData(reply.authenticatorData)
        else { return nil }
        (credentialID, authenticatorData, signature) = (id, data, reply.signature)
        (account, self.authenticator) = (reply.user.map(Account.init), authenticator)
    }
}

extension Account {
    package init(_ user: CTAP2.User) {
        self.init(id: user.id.data, name: user.name ?? "", displayName: user.displayName ?? "")
    }
}

extension String {
    /// A name as keys store it: at most 64 bytes, and without the NUL at which a C string would end.
    package var fittedForKey: String { String(unicodeScalars.filter { $0 != "\0" }).truncated(toBytes: 64) }
}
