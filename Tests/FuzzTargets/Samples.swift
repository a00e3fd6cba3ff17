import FoundationEssentials
import KeywayVirtual

/// The site, options and keys that several targets share.
enum Sample {
    static let site = "example.com"
    static let pin = "1234"
    static var challenge: Data { Data(repeating: 7, count: 16) }

    static func creation(_ algorithm: COSEAlgorithm = .es256) -> CreationOptions {
        var options = CreationOptions(
            relyingParty: RelyingParty(id: site, name: "Example"),
            user: Account(id: Data([1]), name: "alice", displayName: "Alice"), challenge: challenge,
            algorithms: [algorithm], residentKey: .preferred)
        options.attestation = .direct
        return options
    }

    /// It makes the same credentials in every process, so that a finding can be replayed.
    static func key(_ profile: VirtualKey.Profile = .standard, pin: String? = nil) -> VirtualKey {
        // An RSA key takes as long to make as a thousand other inputs take to check.
        VirtualKey(
            profile: profile.with { $0.algorithms.removeAll { $0 == .rs256 || $0 == .ps256 } }, pin: pin, seed: "fuzz")
    }

    static func keys(_ sources: AuthenticatorSource...) -> KeyAccess {
        var keys = KeyAccess(sources: sources, interaction: ScriptedInteraction(pin: pin))
        keys.replacesPasskeys = true
        return keys
    }

    static func client(_ source: AuthenticatorSource) throws -> WebAuthnClient {
        WebAuthnClient(origin: try Origin("https://\(site)"), keys: keys(source))
    }

    static let clientDataHash = CBOR.bytes(Bytes(repeating: 7, count: 32))
    static let makeCredential: CBOR = [
        1: clientDataHash, 2: ["id": .text(site)], 3: ["id": .bytes([1]), "name": "alice", "displayName": "Alice"],
        4: [["alg": -7, "type": "public-key"]], 7: ["rk": true],
    ]
    static let getAssertion: CBOR = [1: .text(site), 2: clientDataHash]
    static let u2fRegister = APDU(cla: 0, ins: 1, p1: 3, data: Bytes(repeating: 7, count: 64))
}

extension CBOR {
    func merging(_ changes: [CBOR: CBOR]) -> CBOR {
        .map((map ?? [:]).merging(changes.map { ($0, $1) }) { $1 })
    }

    /// Several messages as one input.
    static func list(_ messages: [Bytes]) -> CBOR { .array(messages.map(CBOR.bytes)) }

    var messages: [Bytes] { array?.compactMap(\.bytes) ?? [] }
}
