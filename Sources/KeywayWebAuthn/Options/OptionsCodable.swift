import FoundationEssentials

extension CreationOptions: Codable {
    /// Reads `PublicKeyCredentialCreationOptionsJSON`, and whatever else `init(json:)` reads.
    public init(from decoder: any Decoder) throws { try self.init(json: JSONValue(from: decoder).json()) }

    /// Writes `PublicKeyCredentialCreationOptionsJSON`, as ``json()`` does. A check that was misspelt is written as it was
    /// meant, so that a server which keeps its options does not lose it.
    public func encode(to encoder: any Encoder) throws { try JSONValue(parsing: asMeant().json()).encode(to: encoder) }
}

extension RequestOptions: Codable {
    /// Reads `PublicKeyCredentialRequestOptionsJSON`, and whatever else `init(json:)` reads.
    public init(from decoder: any Decoder) throws { try self.init(json: JSONValue(from: decoder).json()) }

    /// Writes `PublicKeyCredentialRequestOptionsJSON`, as ``json()`` does. A check that was misspelt is written as it was
    /// meant, so that a server which keeps its options does not lose it.
    public func encode(to encoder: any Encoder) throws { try JSONValue(parsing: asMeant().json()).encode(to: encoder) }
}

extension CredentialDescriptor: Codable {
    /// Reads `PublicKeyCredentialDescriptorJSON`, an entry of an allow or exclude list.
    public init(from decoder: any Decoder) throws {
        guard let descriptor = try JSONField([JSONValue(from: decoder)], path: "descriptors").descriptors().first else {
            throw KeywayError(.invalidInput, "the descriptor's type is not public-key")
        }
        self = descriptor
    }

    /// Writes `PublicKeyCredentialDescriptorJSON`.
    public func encode(to encoder: any Encoder) throws { try [self].jsonValue.array?.first?.encode(to: encoder) }
}
