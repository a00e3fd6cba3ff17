import FoundationEssentials

extension RegistrationResponse: Codable {
    /// Reads `RegistrationResponseJSON`, as ``init(json:)`` does.
    public init(from decoder: any Decoder) throws { try self.init(json: JSONValue(from: decoder).json()) }

    /// Writes `RegistrationResponseJSON`, without the prf results.
    public func encode(to encoder: any Encoder) throws { try JSONValue(parsing: json()).encode(to: encoder) }

    /// The challenge that the client data names, for finding the options that were sent. It is not yet verified.
    public var challenge: Data? { (try? ReceivedClientData(clientDataJSON))?.challenge.flatMap(Base64URL.decode) }
}

extension AuthenticationResponse: Codable {
    /// Reads `AuthenticationResponseJSON`, as ``init(json:)`` does.
    public init(from decoder: any Decoder) throws { try self.init(json: JSONValue(from: decoder).json()) }

    /// Writes `AuthenticationResponseJSON`, without the prf results and the large blob.
    public func encode(to encoder: any Encoder) throws { try JSONValue(parsing: json()).encode(to: encoder) }

    /// The challenge that the client data names, for finding the options that were sent. It is not yet verified.
    public var challenge: Data? { (try? ReceivedClientData(clientDataJSON))?.challenge.flatMap(Base64URL.decode) }
}

extension Transport: Codable {}

/// The text form that WebAuthn gives to ids and challenges.
public enum Base64URL {
    /// `data` in base64's URL-safe alphabet, without padding.
    public static func encode(_ data: Data) -> String { data.base64URL }

    /// The bytes of base64 text in either alphabet, padded or not; nil for any other text.
    public static func decode(_ text: String) -> Data? { Bytes(base64: text)?.data }
}
