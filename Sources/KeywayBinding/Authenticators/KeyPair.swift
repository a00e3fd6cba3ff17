import FoundationEssentials
import KeywayVault

/// A P-256 key that is ready to sign.
public struct KeyPair: Sendable {
    /// The authenticator's name for the key, which it is given back to release it.
    public let keyTag: String
    /// What Keyway stores, for a new key of its own.
    private(set) var sealed: SealedKey?
    private let holder: Holder

    private enum Holder {
        case vault(SigningKey)
        case elsewhere(PublicKey, sign: @Sendable (Data) async throws -> Data)
    }

    /// A key that is kept elsewhere.
    ///
    /// - Parameters:
    ///   - keyTag: your name for it.
    ///   - publicKey: the point, as SEC 1 writes it.
    ///   - sign: gives the DER signature of a message, by ECDSA with SHA-256.
    public init(keyTag: String, publicKey: Data, sign: @escaping @Sendable (Data) async throws -> Data) throws {
        guard let key = PublicKey(.p256, point: publicKey.octets) else {
            throw KeywayError(.malformedInput, "the public key is not a point on P-256")
        }
        self.keyTag = keyTag
        holder = .elsewhere(key, sign: sign)
    }

    init(keyTag: String, key: SigningKey, sealed: SealedKey? = nil) {
        self.keyTag = keyTag
        self.sealed = sealed
        holder = .vault(key)
    }

    var sealedType: DeviceBindingAuthenticationType? {
        sealed.map { DeviceBindingAuthenticationType(rawValue: $0.protection.rawValue) }
    }

    func jws(kid: String, claims: JSONValue, carryingKey: Bool) async throws -> String {
        var jwk = carryingKey ? try publicJWK() : nil
        // The server finds the key again by the kid inside the JWK.
        for (name, value) in [("kid", kid), ("use", "sig"), ("alg", "ES256")] { jwk?[name] = JSONValue(value) }
        switch holder {
        case .vault(let key): return try key.jws(type: "JWS", claims: claims, jwk: jwk)
        case .elsewhere(let key, let sign):
            let header = JSONValue.object(["alg": "ES256", "typ": "JWS", "kid": kid, "jwk": jwk])
            let signed = [header, claims].map(\.encoded.base64URL).joined(separator: ".")
            let der = try await sign(Data(signed.utf8)).octets
            guard key.isValid(signature: der, for: Bytes(signed.utf8)),
                let signature = ECDSASignature.fixedWidth(der: der, kind: .p256)
            else { throw KeywayError(.keyFault, "the custom authenticator's signature is not DER, or not by its key") }
            return "\(signed).\(signature.base64URL)"
        }
    }

    private func publicJWK() throws -> JSONValue {
        switch holder {
        case .vault(let key): return try key.jwk()
        case .elsewhere(let key, _):
            let coordinates = try key.point().dropFirst()
            return [
                "kty": "EC", "crv": "P-256", "x": .base64URL(coordinates.prefix(32)),
                "y": .base64URL(coordinates.suffix(32)),
            ]
        }
    }
}

extension KeyPair: CustomStringConvertible, CustomReflectable {
    /// The type's name and the tag, without the key.
    public var description: String { "KeyPair(keyTag: \(keyTag.quoted))" }
    /// Has only the tag, so that `dump` shows no private key.
    public var customMirror: Mirror { Mirror(self, children: ["keyTag": keyTag]) }
}
