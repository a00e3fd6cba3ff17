import FoundationEssentials
import Keyway

/// What a server keeps of a credential, as `verify --json` prints it and `verify --registration` reads it.
struct CredentialRecord {
    let id: Data
    /// In COSE form.
    let publicKey: Data
    var signCount: UInt32
    var userID: Data?
    /// The registration's backup eligibility, if the record tells it.
    var wasBackupEligible: Bool?
}

extension CredentialRecord {
    /// Reads a record, or a registration, which does not name its account.
    init(path: String) async throws {
        let document = JSONField(try await Input.json(path))
        if document["response"]?["attestationObject"] != nil {
            let response = try RegistrationResponse(json: document.value.json())
            guard let object = AttestationObject(response.attestationObject) else {
                throw KeywayError(.invalidInput, "the attestation object in \(path) is malformed")
            }
            self.init(
                id: object.credential.id.data, publicKey: object.credential.encodedKey.data,
                signCount: object.authenticatorData.signCount,
                wasBackupEligible: object.authenticatorData.flags.contains(.backupEligible))
            return
        }
        guard let id = document["credentialId"], let publicKey = document["publicKey"],
            let signCount = document["signCount"]?.value.lenientInt.flatMap(UInt32.init(exactly:))
        else {
            throw KeywayError(
                .invalidInput,
                "\(path) is not a registration, with response.attestationObject, nor a record, with credentialId, "
                    + "publicKey and signCount",
                remedy: "give the output of keyway register, or of keyway verify --json")
        }
        // A record that was written again by other code may spell the name in its own way, and the check must not be lost.
        let account = document["userId"] ?? document["userID"] ?? document["user_id"] ?? document["userHandle"]
        let hasChanged = try document["backupEligibilityChanged"]?.bool() ?? false
        self.init(
            id: try id.bytes(), publicKey: try publicKey.bytes(), signCount: signCount,
            userID: try account?.exactBytes(),
            wasBackupEligible: try document["backupEligible"].map { try $0.bool() != hasChanged })
    }

    /// The record, with the flags of the response that was just verified.
    func json(type: String, _ state: CredentialState) -> JSONValue {
        .object([
            "verified": true, "type": type, "credentialId": .base64URL(id), "signCount": signCount,
            "userVerified": state.isUserVerified, "backupEligible": state.isBackupEligible,
            "backupEligibilityChanged": wasBackupEligible == nil ? nil : state.backupEligibilityChanged,
            "backedUp": state.isBackedUp, "publicKey": .base64URL(publicKey), "userId": userID.map(JSONValue.base64URL),
        ])
    }

    func rows(type: String, _ state: CredentialState) -> [[String?]] {
        let change = state.isBackupEligible.yesOrNo + " (changed since registration)"
        return [
            ["valid", type], ["credential", id.base64URL], ["user id", userID?.base64URL],
            ["counter", String(signCount)], ["user verified", state.isUserVerified.yesOrNo],
            ["backup eligible", state.backupEligibilityChanged ? change : nil],
        ]
    }
}
