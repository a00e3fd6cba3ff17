import FoundationEssentials

/// Something that makes credentials and assertions: a security key or a phone.
///
/// Several run at once in a ceremony. One that throws drops out; the first to return wins, and the tasks of the
/// others are cancelled. The caller checks the result's rp id, flags and credential id.
package protocol Authenticator: Sendable {
    var description: AuthenticatorDescription { get }
    func makeCredential(_ request: CreationRequest, in ceremony: Ceremony) async throws -> CreationResult
    func getAssertion(_ request: AssertionRequest, in ceremony: Ceremony) async throws -> AssertionResult
}

/// Options that have passed the origin rules.
package struct CeremonyRequest<Options: Sendable>: Sendable {
    package var options: Options
    /// Takes the place of the one in the options.
    package let rpID: String
    package let clientDataHash: Bytes
    /// False where only a fingerprint may verify the user. A key with none enrolled is then `missingCapability`.
    package let allowsPIN: Bool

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

    /// From the map that answers authenticatorMakeCredential; nil if that is malformed.
    package init?(reply: CBOR, authenticator: AuthenticatorDescription, transports: [Transport]) {
        let attestation = AttestationObject(
            format: reply[1]?.text, statement: reply[3] ?? [:], authenticatorData: reply[2]?.bytes)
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

    /// From the map that answers authenticatorGetAssertion; nil if that is malformed.
    ///
    /// An authenticator may leave the credential out when `sentIDs` has one entry.
    package init?(reply: CBOR, sentIDs: [Bytes], authenticator: AuthenticatorDescription) {
        guard let id = reply[1]?["id"]?.bytes ?? (sentIDs.count == 1 ? sentIDs.first : nil), !id.isEmpty,
            let data = reply[2]?.bytes.flatMap(AuthenticatorData.init), let signature = reply[3]?.bytes
        else { return nil }
        credentialID = id
        authenticatorData = data
        self.signature = signature
        account = reply[4].flatMap(Account.init(ctap:))
        self.authenticator = authenticator
    }
}

extension Account {
    init?(ctap user: CBOR) {
        guard let id = user["id"]?.bytes else { return nil }
        self.init(id: id.data, name: user["name"]?.text ?? "", displayName: user["displayName"]?.text ?? "")
    }
}

extension CBOR {
    /// An allow or exclude list as CTAP writes it; nil for no ids, since CTAP has no empty list.
    package static func descriptors(_ ids: [Bytes]) -> CBOR? {
        ids.isEmpty ? nil : .array(ids.map { ["id": .bytes($0), "type": "public-key"] })
    }

    /// `pubKeyCredParams` as CTAP writes it.
    package static func parameters(_ algorithms: [COSEAlgorithm]) -> CBOR {
        .array(algorithms.map { ["alg": .int($0.rawValue), "type": "public-key"] })
    }
}

extension String {
    /// A name as keys store it: at most 64 bytes, and without the NUL at which a C string would end.
    package var fittedForKey: String { String(unicodeScalars.filter { $0 != "\0" }).truncated(toBytes: 64) }
}
