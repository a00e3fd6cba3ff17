import Keyway
import KeywayCheck

/// By a number that the client chooses. They stay loaded, since reading a private key costs far more than a signature.
private let passkeys = Locked<[Int: Passkey]>([:])
/// A load test names one origin in every call, and reading it costs half as much as a signature.
private let lastOrigin = Locked<(text: String, origin: Origin)?>(nil)

/// The methods behind the packages' `Passkey`.
let passkeyMethods = [
    RPCMethod(name: "passkey.create", params: ["passkey", "forget", "origin", "options", "case"]) { call in
        let (number, name) = (try call.makeRoomForPasskey(), try call.string("case"))
        let origin = try call.origin()
        let options = try CreationOptions(call.options(.creation))
        // An RSA key is too slow to make on the reading thread.
        return .later {
            let (passkey, credential) = try Passkey.create(options, origin: origin, case: name)
            passkeys.withLock { $0[number] = passkey }
            return ["credential": credential, "record": try passkey.record()]
        }
    },
    RPCMethod(name: "passkey.load", params: ["passkey", "forget", "record"]) { call in
        let number = try call.makeRoomForPasskey()
        // One that is loaded stays as it is, so that its counter never falls back.
        let passkey =
            try passkeys.withLock { $0[number] }
            ?? Passkey(record: JSONValue(parsing: call.document("record"), name: "the record"))
        passkeys.withLock { $0[number] = passkey }
        return .now(["record": try passkey.record()])
    },
    RPCMethod(name: "passkey.get", params: ["passkey", "origin", "options", "case"]) { call in
        let (number, name) = (try call.passkeyNumber(), try call.string("case"))
        let (origin, reply) = (try call.origin(), try call.document("options"))
        return .now(try withPasskey(number) { try $0.answer(reply, origin: origin, case: name) })
    },
    RPCMethod(name: "passkey.getMany", params: ["requests", "origin", "first"]) { call in
        let origin = try call.origin()
        let first = try call.optional("first", "a count") { $0.int.flatMap(UInt32.init(exactly:)) } ?? 0
        // Counts are given out here, in the order of arrival. Then the calls sign side by side, each on a core.
        let requests = try call.required("requests") { try call.optional($0, "an array", \.array) }.map { request in
            guard let pair = request.array, pair.count == 2, let number = pair[0].int else {
                throw KeywayError(.invalidParams, "each of requests must be [passkey, options]")
            }
            return (passkey: try withPasskey(number) { $0.reserveCount(for: origin) }, options: pair[1])
        }
        return .later {
            let answers = try requests.enumerated().map { index, request in
                var passkey = request.passkey
                do {
                    return try passkey.answer(request.options.asDocument, origin: origin)
                } catch let error as KeywayError {
                    throw error.reworded("at index \(Int(first) + index): \(error.message)")
                }
            }
            return JSONValue(answers)
        }
    },
]

private func withPasskey<Value>(_ number: Int, _ body: (inout Passkey) throws -> Value) throws -> Value {
    try passkeys.withLock { passkeys in
        guard let place = passkeys.index(forKey: number) else {
            throw KeywayError(.usage, "there is no passkey \(number)", remedy: "load its record first")
        }
        return try body(&passkeys.values[place])
    }
}

extension Passkey {
    /// The assertion and the new count, with which the client keeps its record current.
    fileprivate mutating func answer(_ reply: Bytes, origin: Origin, case name: String? = nil) throws -> JSONValue {
        let options = try RequestOptions(
            OptionsDocument(parsing: reply, name: "the server's reply", expecting: .request))
        return [try get(options, origin: origin, case: name), .nullable(signCount)]
    }
}

extension RPCCall {
    fileprivate func passkeyNumber() throws -> Int { try required("passkey") { try optional($0, "an integer", \.int) } }

    fileprivate func origin() throws -> Origin {
        let text = try required("origin", string)
        if let last = lastOrigin.value, last.text.isIdentical(to: text) { return last.origin }
        let origin = try Origin(text)
        lastOrigin.withLock { $0 = (text, origin) }
        return origin
    }

    /// Drops the passkeys in `forget`, and gives the number of the new one.
    fileprivate func makeRoomForPasskey() throws -> Int {
        for number in try list("forget", of: "integers", \.int) { passkeys.withLock { $0[number] = nil } }
        return try passkeyNumber()
    }
}
