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
        case let flag as Bool: return JSONValue(flag)
        case let number as any BinaryInteger: return JSONValue(number)
        case let number as Double where number.isFinite: return JSONValue(number)
        case let list as [Any]: return JSONValue(try list.map { try json($0, depth: depth + 1) })
        case let members as [String: Any]: return JSONValue(try members.mapValues { try json($0, depth: depth + 1) })
        default:
            throw KeywayError(.invalidCustomClaims, "a custom claim holds a \(type(of: value)) that JSON cannot hold")
        }
    }
}
