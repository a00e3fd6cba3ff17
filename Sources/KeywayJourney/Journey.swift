import FoundationEssentials

/// Runs authentication journeys on a PingAM or Advanced Identity Cloud server, and holds the session that they make.
///
/// ```swift
/// let journey = Journey.createJourney { $0.serverUrl = "https://id.example.com/am" }
/// var node = await journey.start("Login")
/// while let step = node as? ContinueNode {
///     // Fill in step.callbacks.
///     node = await step.next()
/// }
/// ```
public final class Journey: Sendable {
    let server: Result<Server, KeywayError>

    private init(_ config: JourneyConfig) {
        server = Result { try Server(config) }.mapError(KeywayError.init)
    }

    /// Sends nothing yet. A mistake in the configuration is reported by the first call that needs the server.
    public static func createJourney(_ configure: (JourneyConfig) -> Void) -> Journey {
        let config = JourneyConfig()
        configure(config)
        return Journey(config)
    }

    /// The session that goes with every request. A journey that succeeds sets it; set it to go on with a stored one.
    public var session: Session? {
        get { try? server.get().session }
        set { (try? server.get())?.session = newValue }
    }

    /// Starts the named journey, or the realm's default one.
    public func start(_ journeyName: String? = nil, configure: @Sendable (inout JourneyOptions) -> Void = { _ in })
        async
        -> any Node
    {
        var options = JourneyOptions()
        configure(&options)
        let index: Query = journeyName.map { [("authIndexType", "service"), ("authIndexValue", $0)] } ?? []
        return await authenticate(query: index + options.query)
    }

    /// Goes on with a suspended journey, from the link that the server sent to the user.
    ///
    /// Only the link's `suspendedId` is used: the request goes to this journey's server, wherever the link points.
    public func resume(_ uri: URL, configure: @Sendable (inout JourneyOptions) -> Void = { _ in }) async -> any Node {
        var options = JourneyOptions()
        configure(&options)
        return await resume(uri, query: options.query)
    }

    func resume(_ link: URL, query: Query) async -> any Node {
        let id = link.parameters(among: ["suspendedId"])
        guard !id.isEmpty else {
            return FailureNode(
                KeywayError(.invalidInput, "the link has no suspendedId", remedy: "give the whole link"))
        }
        return await authenticate(query: query, once: id)
    }

    /// `query` is repeated on every later step, and `once` is not.
    func authenticate(query: Query, once: Query = [], step: JSONValue? = nil, secrets: [String] = []) async -> any Node
    {
        do {
            let server = try server.get()
            let reply = try await server.send(
                "POST", "authenticate", query: query + once, version: "resource=2.1, protocol=1.0", body: step,
                secrets: secrets + once.map(\.value))
            if let refusal = reply.refusal {
                return reply.status < 500 ? ErrorNode(reply, error: refusal) : FailureNode(refusal)
            }
            if reply.body["authId"] != nil {
                guard let node = try? ContinueNode(reply.body, context: server.context, route: (self, query)) else {
                    throw Reply.unexpected("a well-formed step")
                }
                return node
            }
            // Any proxy can answer 200 with some JSON, and that must not pass for a sign-in.
            guard reply.body["tokenId"]?.string != nil || reply.body["successUrl"] != nil else {
                throw Reply.unexpected("a step, a success or a failure")
            }
            let success = SuccessNode(input: reply.body)
            if !success.session.value.isEmpty { server.adopt(success.session) }
            return success
        } catch {
            return FailureNode(KeywayError(error))
        }
    }
}

extension URL {
    /// The query's parameters of the given names, decoded as a form is.
    func parameters(among names: Set<String>) -> Query {
        var parts = URLComponents(url: self, resolvingAgainstBaseURL: false) ?? URLComponents()
        parts.percentEncodedQuery = parts.percentEncodedQuery?.replacing("+", with: "%20")
        return (parts.queryItems ?? []).filter { names.contains($0.name) }.map { ($0.name, $0.value ?? "") }
    }
}
