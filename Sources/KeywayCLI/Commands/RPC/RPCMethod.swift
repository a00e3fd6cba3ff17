import Keyway

/// An entry of `keyway rpc`'s table.
struct RPCMethod: Sendable {
    enum Reply {
        case now(JSONValue)
        /// Runs as a task, beside other calls. It is always run, even if the call is cancelled first.
        case later(@Sendable () async throws -> JSONValue)
    }

    let name: String
    /// The names that `params` may have.
    var params: [String] = []
    /// Runs on the reading thread, so in the order in which calls arrive. It must not wait for anything.
    let start: @Sendable (RPCCall) throws -> Reply
}

/// One call of a method: its parameters, and the way back to its client.
struct RPCCall: Sendable {
    /// Null for a notification.
    let id: JSONValue
    let params: JSONValue
    let server: RPCServer

    /// A parameter of any type; nil if it is absent or null.
    subscript(name: String) -> JSONValue? { params[name].flatMap { $0.isNull ? nil : $0 } }

    /// A parameter as `read` takes it. The error names the `expected` type and not the value, which may be a PIN.
    func optional<Value>(_ name: String, _ expected: String, _ read: (JSONValue) -> Value?) throws -> Value? {
        try self[name].map { value in
            guard let value = read(value) else { throw KeywayError(.invalidParams, "\(name) must be \(expected)") }
            return value
        }
    }

    func string(_ name: String) throws -> String? { try optional(name, "a string", \.string) }
    func flag(_ name: String) throws -> Bool { try optional(name, "true or false", \.bool) ?? false }

    func required<Value>(_ name: String, _ read: (String) throws -> Value?) throws -> Value {
        guard let value = try read(name) else { throw KeywayError(.invalidParams, "the parameter \(name) is missing") }
        return value
    }

    /// An array whose elements `read` takes; empty if it is absent.
    func list<Value>(_ name: String, of expected: String, _ read: (JSONValue) -> Value?) throws -> [Value] {
        try optional(name, "an array of \(expected)") { list in
            let values = list.array?.compactMap(read)
            return values?.count == list.array?.count ? values : nil
        } ?? []
    }

    func document(_ name: String) throws -> Bytes { try required(name) { self[$0] }.asDocument }

    /// Sends the notification `event`.
    func event(_ name: String, _ message: String, _ members: Output.Members = [:]) {
        let params = JSONValue.object(["call": id, "event": name, "message": message])
        server.notify("event", params.merging(JSONValue.object(members).members ?? []))
    }

    /// Sends the client a request that names this call. Gives its whole answer, which has `result` or `error`.
    func ask(_ method: String, _ members: Output.Members) async throws -> JSONValue {
        try await server.request(
            method, JSONValue.object(["call": id]).merging(JSONValue.object(members).members ?? []))
    }
}

extension JSONValue {
    /// A document that is given as its text or as a value, in the form that a command would read.
    var asDocument: Bytes { string.map { Bytes($0.utf8) } ?? encoded }
}

extension KeywayError.Code {
    static let parseError = Self("parseError", .input)
    static let invalidRequest = Self("invalidRequest", .input)
    static let methodNotFound = Self("methodNotFound", .input)
    static let invalidParams = Self("invalidParams", .input, exception: "TypeError")
}

extension KeywayError {
    /// JSON-RPC's error object. Its code is JSON-RPC's own, or else the command's exit status.
    var rpcError: JSONValue {
        let own: [Code: Int32] = [
            .parseError: -32700, .invalidRequest: -32600, .methodNotFound: -32601, .invalidParams: -32602,
        ]
        let data = JSONValue.object(["code": code.rawValue, "exception": exceptionName, "hint": remedy])
        return .object([
            "code": own[code] ?? code.category.rawValue, "message": message,
            "data": data.merging(details?.members ?? []),
        ])
    }
}
