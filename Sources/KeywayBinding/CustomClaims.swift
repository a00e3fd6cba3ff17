/// The claims that a program adds to a signature.
enum CustomClaims {
    static let reserved: Set = ["sub", "challenge", "exp", "iat", "nbf", "iss"]

    static func checked(_ claims: [String: Any]) throws -> [String: JSONValue] {
        let clashes = reserved.intersection(claims.keys).sorted()
        guard clashes.isEmpty else {
            throw KeywayError(
                .invalidCustomClaims, "a custom claim has a reserved name: \(clashes.joined(separator: ", "))",
                remedy: "give it another name")
        }
        return try claims.mapValues { try json($0, depth: 0) }
    }

    private static func json(_ value: Any, depth: Int) throws -> JSONValue {
        guard depth < Limit.nesting else {
            throw KeywayError(.invalidCustomClaims, "a custom claim is nested too deep")
        }
        switch value {
        case let json as JSONValue: return json
        case let text as String: return JSONValue(text)
        case let list as [Any]: return JSONValue(try list.map { try json($0, depth: depth + 1) })
        case let members as [String: Any]: return JSONValue(try members.mapValues { try json($0, depth: depth + 1) })
        default:
            guard let scalar = scalar(value) else {
                throw KeywayError(
                    .invalidCustomClaims, "a custom claim holds a \(type(of: value)) that JSON cannot hold")
            }
            return scalar
        }
    }

    /// A Boolean, a number or null. `JSONSerialization` gives them as `NSNumber` and `NSNull`, and the `NSNumber` 1
    /// casts to `true` and back. Only the class tells them apart, and as Foundation is not linked, it goes by name.
    private static func scalar(_ value: Any) -> JSONValue? {
        if let wrapped = (value as? AnyHashable)?.base, type(of: value) == AnyHashable.self { return scalar(wrapped) }
        let mirror = Mirror(reflecting: value)
        if mirror.displayStyle == .optional { return mirror.children.first.map { scalar($0.value) } ?? .null }
        let name = String(describing: type(of: value))
        if name == "NSNull" { return .null }
        if name == "Bool" || name == "__NSCFBoolean" { return (value as? Bool).map { JSONValue($0) } }
        if let number = value as? any BinaryInteger { return JSONValue(number) }
        if name == "NSNumber", let number = value as? Int { return JSONValue(number) }
        if name == "NSNumber", value as? UInt64 == nil, let number = value as? Double {
            return number.isFinite ? JSONValue(number) : nil
        }
        guard value is any BinaryFloatingPoint || ["NSNumber", "NSDecimalNumber", "Decimal"].contains(name) else {
            return nil
        }
        return (try? JSONValue(parsing: Bytes("\(value)".utf8))).flatMap { $0.double == nil ? nil : $0 }
    }
}
