import FoundationEssentials
import KeywayVault

/// A P-256 key that is ready to sign.
public struct KeyPair: Sendable {
    /// The authenticator's name for the key, which it is given back to release it.
    public let keyTag: String
    /// What Keyway stores, for a new key of its own.
    private(set) var sealed: SealedKey?
    private let publicKey: PublicKey
    private let sign: @Sendable (Data) async throws -> Data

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
        self.publicKey = key
        self.sign = sign
    }

    init(keyTag: String, key: SigningKey, sealed: SealedKey? = nil) {
        self.keyTag = keyTag
        self.sealed = sealed
        publicKey = key.key.publicKey
        sign = { try key.key.sign($0.octets).data }
    }

    var sealedType: DeviceBindingAuthenticationType? {
        sealed.map { DeviceBindingAuthenticationType(rawValue: $0.protection.rawValue) }
    }

    func jws(kid: String, claims: JSONValue, carryingKey: Bool) async throws -> String {
        // The server finds the key again by the kid inside the JWK.
        var jwk = carryingKey ? try JWS.jwk(of: publicKey, kid: kid) : nil
        for (name, value) in [("use", "sig"), ("alg", "ES256")] { jwk?[name] = JSONValue(value) }
        let input = JWS.signingInput(type: "JWS", kid: kid, jwk: jwk, claims: claims)
        let signature = try await sign(input.data).octets
        guard publicKey.isValid(signature: signature, for: input) else {
            throw KeywayError(.keyFault, "the custom authenticator's signature is not DER, or not by its key")
        }
        return try JWS.compact(input, signature: signature)
    }
}

extension KeyPair: CustomStringConvertible, CustomReflectable {
    /// The type's name and the tag, without the key.
    public var description: String { "KeyPair(keyTag: \(keyTag.quoted))" }
    /// Has only the tag, so that `dump` shows no private key.
    public var customMirror: Mirror { Mirror(self, children: ["keyTag": keyTag]) }
}
