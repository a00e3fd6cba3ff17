import FoundationEssentials

/// What the client vouches for: the kind of ceremony, the challenge and the origin.
package struct ClientData: Sendable {
    package enum Kind: String, Sendable {
        case create = "webauthn.create"
        case get = "webauthn.get"
    }

    package let json: Data

    package init(_ kind: Kind, challenge: Data, origin: Origin, topOrigin: Origin? = nil) {
        json = Self.members(kind, challenge: challenge, origin: origin, topOrigin: topOrigin).json()
    }

    /// The members come in the order that WebAuthn fixes, so that servers without a JSON parser can check them.
    package static func members(_ kind: Kind, challenge: Data, origin: Origin, topOrigin: Origin? = nil) -> JSONValue {
        .object([
            "type": kind.rawValue, "challenge": .base64URL(challenge), "origin": origin.description,
            "crossOrigin": topOrigin != nil, "topOrigin": topOrigin?.description,
        ])
    }

    package func hash() throws -> Bytes { try Crypto.sha256(json.octets) }
}
