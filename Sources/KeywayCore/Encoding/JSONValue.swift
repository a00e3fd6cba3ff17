import FoundationEssentials

/// Any JSON value. It keeps the order of members and the spelling of numbers, so what is read goes back unchanged.
public struct JSONValue: Sendable {
    package typealias Member = (name: String, value: JSONValue)

    package enum Storage: Sendable {
        case null
        case bool(Bool)
        case number(literal: String)
        case string(String)
        case array([JSONValue])
        case object([Member])
    }

    /// Searching an object of up to this many members is quicker than indexing it.
    private static let searchedMembers = 32

    package private(set) var storage: Storage
    /// Where each name of a large object last occurs, so that a loop over its members does not take quadratic time.
    private var places: [Bytes: Int]?

    package init(storage: Storage) {
        self.storage = storage
        guard case .object(let members) = storage, members.count > Self.searchedMembers else { return }
        places = Dictionary(members.enumerated().map { (Bytes($1.name.utf8), $0) }) { $1 }
    }

    /// JSON's `null`.
    public static let null = JSONValue(storage: .null)

    /// Makes a JSON string.
    public init(_ value: String) { storage = .string(value) }
    /// Makes a JSON boolean.
    public init(_ value: Bool) { storage = .bool(value) }
    /// Makes a JSON number from an integer.
    public init(_ value: some BinaryInteger) { storage = .number(literal: String(value)) }
    /// A number, or `null` for infinity and NaN, which JSON lacks.
    public init(_ value: Double) { storage = value.isFinite ? .number(literal: String(value)) : .null }
    /// Makes a JSON array.
    public init(_ elements: [JSONValue]) { storage = .array(elements) }
    /// An object, with its members sorted by name.
    public init(_ members: [String: JSONValue]) {
        self.init(storage: .object(members.sorted { $0.key < $1.key }.map { ($0.key, $0.value) }))
    }

    /// Reads a document of at most 1 MiB, nested at most 64 deep.
    public init(parsing document: Data) throws { try self.init(parsing: document.octets) }

    /// Whether this is `null`.
    public var isNull: Bool { if case .null = storage { true } else { false } }
    /// The text, if this is a string.
    public var string: String? { if case .string(let value) = storage { value } else { nil } }
    /// The value, if this is `true` or `false`.
    public var bool: Bool? { if case .bool(let value) = storage { value } else { nil } }
    /// The value, if this is a number.
    public var double: Double? { if case .number(let literal) = storage { Double(literal) } else { nil } }
    /// The elements, if this is an array.
    public var array: [JSONValue]? { if case .array(let value) = storage { value } else { nil } }
    /// The members, if this is an object.
    public var dictionary: [String: JSONValue]? { members.map { Dictionary($0) { $1 } } }
    package var members: [Member]? { if case .object(let value) = storage { value } else { nil } }

    /// The value, if this is a whole number that fits.
    public var int: Int? {
        guard case .number(let literal) = storage else { return nil }
        return Int(literal) ?? Double(literal).flatMap { Int(exactly: $0) }
    }

    /// A whole number, also when a server wrote it in a string.
    package var lenientInt: Int? { int ?? string.flatMap { Int($0) } }
    /// A truth value, also when a server wrote it in a string or as 0 or 1.
    package var lenientBool: Bool? { bool ?? string.flatMap { Bool($0) } ?? int.map { $0 != 0 } }

    /// An object's member; the last, as in a browser, if the name repeats. Setting one on another kind of value
    /// does nothing.
    public subscript(name: String) -> JSONValue? {
        get { place(of: name).flatMap { members?[$0].value } }
        set {
            guard var members else { return }
            let place = place(of: name)
            // With no second reference to the members, they change in place.
            storage = .null
            switch (newValue, place) {
            case (let value?, let place?): members[place].value = value
            case (let value?, nil):
                places?[Bytes(name.utf8)] = members.count
                members.append((name, value))
            case (nil, _?):
                members.removeAll { $0.name.isIdentical(to: name) }
                places = nil
            case (nil, nil): break
            }
            if places == nil { self = JSONValue(storage: .object(members)) } else { storage = .object(members) }
        }
    }

    /// This object with each of `others` set in turn.
    package func merging(_ others: [Member]) -> JSONValue { others.reduce(into: self) { $0[$1.name] = $1.value } }

    private func place(of name: String) -> Int? {
        if let places { return places[Bytes(name.utf8)] }
        return members?.lastIndex { $0.name.isIdentical(to: name) }
    }
}

extension JSONValue: Equatable {
    /// Compares values, so the order of members and the spelling of numbers do not count.
    public static func == (left: JSONValue, right: JSONValue) -> Bool {
        switch left.storage {
        case .null: right.isNull
        case .bool(let value): right.bool == value
        case .number: left.int == right.int && left.double == right.double
        case .string(let value): right.string?.isIdentical(to: value) == true
        case .array(let elements): right.array == elements
        case .object: left.dictionary == right.dictionary
        }
    }
}

extension JSONValue: ExpressibleByStringInterpolation, ExpressibleByIntegerLiteral, ExpressibleByFloatLiteral,
    ExpressibleByBooleanLiteral, ExpressibleByArrayLiteral, ExpressibleByDictionaryLiteral
{
    /// Makes a JSON string from a literal.
    public init(stringLiteral value: String) { self.init(value) }
    /// Makes a JSON number from an integer literal.
    public init(integerLiteral value: Int) { self.init(value) }
    /// Makes a JSON number from a floating-point literal.
    public init(floatLiteral value: Double) { self.init(value) }
    /// Makes a JSON boolean from a literal.
    public init(booleanLiteral value: Bool) { self.init(value) }
    /// Makes a JSON array from a literal.
    public init(arrayLiteral elements: JSONValue...) { self.init(elements) }
    /// An object, in the order written.
    public init(dictionaryLiteral members: (String, JSONValue)...) { self.init(storage: .object(members)) }
}
