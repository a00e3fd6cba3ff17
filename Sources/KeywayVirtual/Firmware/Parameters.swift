/// A map in a request. Its accessors throw the status that CTAP gives a missing or mistyped member.
struct Parameters {
    private let members: [CBOR: CBOR]

    static let none = Parameters(members: [:])

    private init(members: [CBOR: CBOR]) { self.members = members }

    init(_ value: CBOR) throws {
        guard let members = value.map else { throw CTAPStatus.cborUnexpectedType }
        self.members = members
    }

    /// Only canonical CBOR is accepted, so a member that is encoded again gives the bytes that the client authenticated.
    init(decoding bytes: Bytes) throws {
        guard !bytes.isEmpty else { throw CTAPStatus.missingParameter }
        guard let value = CBOR(decoding: bytes), value.encoded == bytes else { throw CTAPStatus.invalidCBOR }
        try self.init(value)
    }

    subscript(key: CBOR) -> CBOR? { members[key] }

    func optional<Value>(_ key: CBOR, _ view: (CBOR) -> Value?) throws -> Value? {
        guard let member = members[key] else { return nil }
        guard let value = view(member) else { throw CTAPStatus.cborUnexpectedType }
        return value
    }

    func required<Value>(_ key: CBOR, _ view: (CBOR) -> Value?) throws -> Value {
        guard let value = try optional(key, view) else { throw CTAPStatus.missingParameter }
        return value
    }

    /// An absent map reads as an empty one, whose required members are then missing.
    func nested(_ key: CBOR) throws -> Parameters { try members[key].map(Parameters.init) ?? .none }

    /// The members of an array of descriptors or credential parameters, without those of an unknown type.
    func publicKeyEntries<Value>(_ key: CBOR, member: CBOR, _ view: (CBOR) -> Value?) throws -> [Value]? {
        try optional(key, \.array)?.compactMap { element in
            let entry = try Parameters(element)
            let value = try entry.required(member, view)
            return try entry.required("type", \.text) == "public-key" ? value : nil
        }
    }
}

extension CBOR {
    var unsigned: Int? { int.flatMap { $0 < 0 ? nil : $0 } }
    var texts: [String]? {
        guard let elements = array, case let texts = elements.compactMap(\.text) else { return nil }
        return texts.count == elements.count ? texts : nil
    }
}
