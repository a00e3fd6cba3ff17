extension JSONValue: Codable {
    /// Reads whatever value a self-describing decoder, such as `JSONDecoder`, holds. Members come sorted by name.
    public init(from decoder: any Decoder) throws {
        guard decoder.codingPath.count <= Limit.nesting else {
            throw KeywayError(.limitExceeded, "the input is nested deeper than the limit of \(Limit.nesting)")
        }
        let container = try decoder.singleValueContainer()
        if container.decodeNil() {
            self = .null
        } else if let value = try? container.decode(String.self) {
            self.init(value)
        } else if let value = try? container.decode(Bool.self) {
            self.init(value)
        } else if let value = try? container.decode(Int.self) {
            self.init(value)
        } else if let value = try? container.decode(Double.self) {
            self.init(value)
        } else if (try? decoder.unkeyedContainer()) != nil {
            self.init(try container.decode([JSONValue].self))
        } else {
            self.init(try container.decode([String: JSONValue].self))
        }
    }

    /// Writes the value itself, with nothing around it.
    public func encode(to encoder: any Encoder) throws {
        var container = encoder.singleValueContainer()
        switch storage {
        case .null: try container.encodeNil()
        case .bool(let value): try container.encode(value)
        case .number: try int.map { try container.encode($0) } ?? container.encode(double)
        case .string(let value): try container.encode(value)
        case .array(let elements): try container.encode(elements)
        case .object: try container.encode(dictionary)
        }
    }
}
