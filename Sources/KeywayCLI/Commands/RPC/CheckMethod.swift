import FoundationEssentials
import Keyway
import KeywayCheck

/// The method behind the packages' `check`.
let checkMethod = RPCMethod(name: "check", params: ["origins", "cases", "strict", "expect"]) { call in
    var check = try ServerCheck(origins: call.list("origins", of: "strings", \.string))
    (check.cases, check.isStrict) = (try call.list("cases", of: "strings", \.string), try call.flag("strict"))
    for (name, value) in try call.optional("expect", "an object", \.members) ?? [] {
        guard let expectation = value.string.flatMap(ServerCheck.Expectation.init) else {
            throw KeywayError(.invalidParams, #"the expectation for \#(name.quoted) must be "accept" or "refuse""#)
        }
        check.expectations[name] = expectation
    }
    return .later { [check] in
        let report = try await check.run(ClientDriver(call: call))
        return report.jsonValue.merging([
            ("ok", JSONValue(report.isOK)), ("text", JSONValue(report.description)),
            ("junit", JSONValue(String(decoding: report.junit(), as: UTF8.self))),
        ])
    }
}

/// A driver in the client. The client keeps the visitors, which need not be JSON; here each is only a number.
private struct ClientDriver: CheckDriver {
    let call: RPCCall
    let visitorCount = Locked(0)

    func beginRegistration(visitor: inout Visitor, account: String) async throws -> Data? {
        try await ask("begin-registration", &visitor, account)?.asDocument.data
    }

    func beginSignIn(visitor: inout Visitor, account: String) async throws -> Data? {
        try await ask("begin-sign-in", &visitor, account)?.asDocument.data
    }

    func finishRegistration(visitor: inout Visitor, account: String, response: Data) async throws -> CheckReply {
        try await ask("finish-registration", &visitor, account, response) == nil ? .refused : .accepted
    }

    func finishSignIn(visitor: inout Visitor, account: String, response: Data) async throws -> CheckReply {
        guard let answer = try await ask("finish-sign-in", &visitor, account, response) else { return .refused }
        return CheckReply(isAccepted: true, account: answer.string)
    }

    func copy(_ visitor: Visitor) async throws -> Visitor {
        var copy = Visitor()
        _ = try await ask(["verb": "copy", "visitor": number(of: &copy), "original": visitor["number"] ?? 0])
        return copy
    }

    func isEmpty(_ visitor: Visitor) async throws -> Bool {
        try await ask(["verb": "is-empty", "visitor": visitor["number"] ?? 0]) != nil
    }

    private func number(of visitor: inout Visitor) -> JSONValue {
        if let number = visitor["number"] { return number }
        let number = visitorCount.withLock { JSONValue(exchange(&$0, with: $0 + 1) + 1) }
        visitor["number"] = number
        return number
    }

    private func ask(_ verb: String, _ visitor: inout Visitor, _ account: String, _ response: Data? = nil) async throws
        -> JSONValue?
    {
        let response = try response.map(JSONValue.init(parsing:))
        return try await ask(["verb": verb, "visitor": number(of: &visitor), "account": account, "response": response])
    }

    /// The answer's `value`; nil if that is false or null. An answer without one is an error, and never a refusal.
    private func ask(_ params: Output.Members) async throws -> JSONValue? {
        let result = try await call.ask("driver", params)["result"]
        guard let value = result?["value"] else {
            throw KeywayError(.system, result?["error"]?.string?.printable ?? "the driver's answer has no value")
        }
        return value.isNull || value == false ? nil : value
    }
}
