extension Journey {
    /// Posts to `/authenticate`, and tells the observers what came of it. `once` is added to this request's query only.
    func authenticate(on earlier: Route, once: Parameters = [], submitting step: ContinueNode? = nil) async -> any Node
    {
        var route = earlier
        route.observers += step?.observers ?? []
        let (node, outcome) = await exchange(on: route, once: once, step: step)
        for (index, observer) in route.observers.enumerated() {
            await observer.note(outcome, isDirect: index >= earlier.observers.count)
        }
        guard let cause = (node as? FailureNode)?.cause else { return node }
        guard case .unknown = outcome, step != nil || !once.isEmpty else {
            return FailureNode(cause.noting(earlier.possibleChanges))
        }
        let changes = route.possibleChanges
        return FailureNode(cause.noting(changes.isEmpty ? ["the server may have acted on the step"] : changes))
    }

    private func exchange(on route: Route, once: Parameters, step: ContinueNode?) async -> (any Node, StepOutcome) {
        var mayHaveBeenSent = false
        do {
            let server = try server.get()
            let request = try await server.prepare(
                "POST", "authenticate", query: route.query + once, version: "resource=2.1, protocol=1.0",
                body: step?.answered, secrets: (step?.secrets ?? []) + once.map(\.value))
            for observer in step?.observers ?? [] { await observer.willSend() }
            mayHaveBeenSent = true
            let reply = try await server.reply(to: request)
            if let refusal = reply.refusal {
                guard reply.isRefused else { throw refusal }
                let slips = refusal.code == .journeyRefused ? route.possibleSlips : []
                return (ErrorNode(reply, error: refusal.noting(slips)), .refused)
            }
            if let id = reply.body["authId"] {
                guard id.string != nil, let node = try? ContinueNode(reply.body, context: server.context, route: route)
                else { throw Reply.unexpected("a well-formed step") }
                return (node, .nextStep)
            }
            let node = try await success(reply, from: server, on: route)
            return (node, .success(signedIn: node.session.value.isEmpty ? nil : self))
        } catch {
            let cause = KeywayError(error)
            return (FailureNode(cause), mayHaveBeenSent && cause.mayHaveReachedServer ? .unknown : .notSent)
        }
    }

    /// Reads a success, and keeps its session. Any proxy can answer 200 with some JSON, which must not pass for one.
    private func success(_ reply: Reply, from server: Server, on route: Route) async throws -> SuccessNode {
        var body = reply.body
        guard let token = body["tokenId"]?.string else {
            // With noSession, which a journey can also be configured with, there is no tokenId.
            guard body["successUrl"]?.string != nil, body["callbacks"] == nil else {
                throw Reply.unexpected("a step, a success or a failure")
            }
            return SuccessNode(input: body, journey: self)
        }
        if let session = token.isEmpty ? await server.sessionInForce(after: reply) : Session(value: token) {
            server.adopt(session)
            if token.isEmpty { body["tokenId"] = JSONValue(session.value) }
        } else if !route.query.contains(where: { $0.name == "noSession" }) {
            throw KeywayError(
                .journeyServerError, "the server's answer has an empty tokenId, and there is no session to keep",
                remedy: "start the journey again")
        }
        return SuccessNode(input: body, journey: self)
    }
}
