/// A value that can be a member of an object which Keyway writes.
package protocol JSONRepresentable {
    var jsonValue: JSONValue { get }
}

extension JSONRepresentable where Self == JSONValue {
    /// An object in the given order, without the members that are nil.
    package static func object(_ members: KeyValuePairs<String, (any JSONRepresentable)?>) -> JSONValue {
        JSONValue(storage: .object(members.compactMap { name, value in value.map { (name, $0.jsonValue) } }))
    }

    package static func base64URL(_ bytes: some Sequence<UInt8>) -> JSONValue { JSONValue(bytes.base64URL) }

    /// `value`, or `null` for a member that is written even when it is nil.
    package static func nullable(_ value: (some JSONRepresentable)?) -> JSONValue { value?.jsonValue ?? .null }

    /// `true`, or no member at all.
    package static func flag(_ isSet: Bool) -> JSONValue? { isSet ? true : nil }
}

extension JSONValue: JSONRepresentable {
    package var jsonValue: JSONValue { self }
}

extension String: JSONRepresentable {
    package var jsonValue: JSONValue { JSONValue(self) }
}

extension Bool: JSONRepresentable {
    package var jsonValue: JSONValue { JSONValue(self) }
}

extension BinaryInteger {
    package var jsonValue: JSONValue { JSONValue(self) }
}

// Not UInt8, so that bytes cannot become an array of numbers by mistake.
extension Int: JSONRepresentable {}
extension Int32: JSONRepresentable {}
extension Int64: JSONRepresentable {}
extension UInt32: JSONRepresentable {}
extension UInt64: JSONRepresentable {}

extension Double: JSONRepresentable {
    package var jsonValue: JSONValue { JSONValue(self) }
}

extension Array: JSONRepresentable where Element: JSONRepresentable {
    package var jsonValue: JSONValue { JSONValue(map(\.jsonValue)) }
}
