import FoundationEssentials
import KeywayJourney
import TestSupport
import Testing

@Suite struct JourneyTests {
    func step(_ callback: JSONValue) -> LoopbackServer.Reply {
        .ok((["authId": "secret-id", "callbacks": [callback]] as JSONValue).description)
    }

    func journey(at server: LoopbackServer) -> Journey {
        Journey.createJourney { ($0.serverUrl, $0.cookie) = ("http://127.0.0.1:\(server.port)/am", "session") }
    }

    @Test func nothingPrintsOrDumpsASecret() async throws {
        let server = try LoopbackServer(
            step(Steps.callback("Password", [:], ["": ""])),
            .ok(#"{"code":401,"message":"bad: secret-password","detail":{"sent":"secret-password"}}"#, status: 401),
            .ok(#"{"tokenId":"secret-token"}"#, headers: "Set-Cookie: session=secret-token"),
            .ok(#"{"username":"alice","properties":{"handle":"secret-handle"}}"#))
        let journey = journey(at: server)
        let node = try #require(await journey.start() as? ContinueNode)
        try node.first(PasswordCallback.self).password = "secret-password"
        let refusal = try #require(await node.next() as? ErrorNode)
        let success = try #require(await journey.start() as? SuccessNode)
        let values: [Any] = [
            node, node.callbacks, refusal, success, success.session, journey, try await journey.sessionInfo(),
        ]
        for value in values {
            var text = "\(value) \(String(reflecting: value))"
            dump(value, to: &text)
            #expect(!text.contains("secret-"), "\(type(of: value))")
        }
        #expect("\(refusal)".contains("401") && "\(refusal)".contains("bad: <secret>"))
    }

    /// In a process of its own, since other tests register the binding callbacks for the whole process.
    @Test func aBindingStepThatNoClassStandsForIsNotSubmittedEmpty() async {
        await #expect(processExitsWith: .success) {
            let tests = JourneyTests()
            let binding = tests.step(Steps.callback("DeviceBinding", [:], ["jws": "", "clientError": ""]))
            let server = try LoopbackServer(binding, .ok(#"{"tokenId":"token"}"#))
            let node = await tests.journey(at: server).start()
            let stopped = try #require(await node.next() as? FailureNode)
            try #require(stopped.cause.description.contains("registerCallbacks") && server.requests.count == 1)
            node.callbacks.first?.setInput("Abort", suffix: "clientError")
            try #require(await node.next() is SuccessNode)
        }
    }

    @Test func protectsFieldsNeverGoBackAsTheirIds() throws {
        let hidden = { (id: JSONValue) in Steps.callback("HiddenValue", ["value": "", "id": id], ["": id]) }
        let node = try Steps.node(
            Steps.callback("Metadata", ["data": ["_type": "PingOneProtect"]]),
            hidden("pingone_risk_evaluation_signals"), hidden("clientError"))
        let sent = {
            try JSONValue(parsing: node.json())["callbacks"]?.array?.compactMap { $0["input"]?.array?[0]["value"] }
        }
        #expect(try sent() == ["", "PingOne Protect is not supported by this client"])
        try node.first(HiddenValueCallback.self).value = "signals"
        #expect(try sent() == ["signals", ""])
    }

    @Test func aSessionIsKeptUnlessTheServerSaysThatItHasEnded() async throws {
        let server = try LoopbackServer(
            .ok(#"{"tokenId":""}"#), .ok("{}"), .ok(#"{"result":"Successfully logged out"}"#))
        let journey = journey(at: server)
        journey.session = Session(value: "token")
        #expect((await journey.start() as? SuccessNode)?.session.value == "token")
        let unclear = await failure { try await journey.signOff().get() }
        #expect(unclear?.message.contains("may have ended") == true && journey.session != nil)
        #expect(unclear?.remedy?.contains("keyway") == false)
        try await journey.signOff().get()
        #expect(journey.session == nil)
    }
}
