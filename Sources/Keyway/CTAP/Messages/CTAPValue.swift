/// What a member of a CTAP message can hold.
package protocol CTAPValue: Sendable {
    /// Reads the value from a CBOR item. Throws `cborUnexpectedType` for another kind of item.
    init(cbor: CBOR, reading: CTAPReading) throws(CTAPStatus)
    var cbor: CBOR { get }
}

private func expect<Value>(_ value: Value?) throws(CTAPStatus) -> Value {
    guard let value else { throw .cborUnexpectedType }
    return value
}

/// Any item, for what CTAP carries without defining it: COSE keys and attestation statements.
extension CBOR: CTAPValue {
    package init(cbor: CBOR, reading: CTAPReading) { self = cbor }
    package var cbor: CBOR { self }
}

extension Int: CTAPValue {
    package init(cbor: CBOR, reading: CTAPReading) throws(CTAPStatus) { self = try expect(cbor.int) }
    package var cbor: CBOR { .int(self) }
}

extension Bool: CTAPValue {
    package init(cbor: CBOR, reading: CTAPReading) throws(CTAPStatus) { self = try expect(cbor.bool) }
    package var cbor: CBOR { .bool(self) }
}

extension String: CTAPValue {
    package init(cbor: CBOR, reading: CTAPReading) throws(CTAPStatus) { self = try expect(cbor.text) }
    package var cbor: CBOR { .text(self) }
}

/// What an array in a message can hold. Bytes make a byte string, and anything else a list.
package protocol CTAPElement: Sendable {
    static func array(from cbor: CBOR, reading: CTAPReading) throws(CTAPStatus) -> [Self]
    static func cbor(of array: [Self]) -> CBOR
}

extension UInt8: CTAPElement {
    package static func array(from cbor: CBOR, reading: CTAPReading) throws(CTAPStatus) -> Bytes {
        try expect(cbor.bytes)
    }

    package static func cbor(of array: Bytes) -> CBOR { .bytes(array) }
}

extension CTAPElement where Self: CTAPValue {
    package static func array(from cbor: CBOR, reading: CTAPReading) throws(CTAPStatus) -> [Self] {
        let items = try expect(cbor.array)
        if case .lenient = reading { return items.compactMap { try? Self(cbor: $0, reading: reading) } }
        return try items.map { item throws(CTAPStatus) in try Self(cbor: item, reading: reading) }
    }

    package static func cbor(of array: [Self]) -> CBOR { .array(array.map { $0.cbor }) }
}

extension Int: CTAPElement {}
extension String: CTAPElement {}

extension Array: CTAPValue where Element: CTAPElement {
    package init(cbor: CBOR, reading: CTAPReading) throws(CTAPStatus) {
        self = try Element.array(from: cbor, reading: reading)
    }

    package var cbor: CBOR { Element.cbor(of: self) }
}

extension Dictionary: CTAPValue where Key: CTAPValue, Value: CTAPValue {
    package init(cbor: CBOR, reading: CTAPReading) throws(CTAPStatus) {
        self.init()
        for member in try expect(cbor.map).inCanonicalOrder {
            do {
                self[try Key(cbor: member.key, reading: reading)] = try Value(cbor: member.value, reading: reading)
            } catch {
                if case .strict = reading { throw error }
            }
        }
    }

    package var cbor: CBOR { .map(CBOR.Map(map { ($0.cbor, $1.cbor) }) { $1 }) }
}
