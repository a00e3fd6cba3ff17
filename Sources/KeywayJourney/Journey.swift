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
        let index: Parameters = journeyName.map { [("authIndexType", "service"), ("authIndexValue", $0)] } ?? []
        return await authenticate(on: Route(journey: self, query: index + options.query))
    }

    /// Goes on with a suspended journey, from the link that the server sent to the user.
    ///
    /// Only the link's `suspendedId` and the journey that it names are used: the request goes to this journey's
    /// server, wherever the link points.
    public func resume(_ uri: URL, configure: @Sendable (inout JourneyOptions) -> Void = { _ in }) async -> any Node {
        var options = JourneyOptions()
        configure(&options)
        return await resume(uri, on: Route(journey: self, query: options.query))
    }

    func resume(_ link: URL, on route: Route) async -> any Node {
        let id = link.parameters(among: ["suspendedId"])
        guard !id.isEmpty else {
            return FailureNode(
                KeywayError(.invalidInput, "the link has no suspendedId", remedy: "give the whole link"))
        }
        var route = route
        if let name = link.parameters(among: ["authIndexValue"]).first, !name.value.isEmpty {
            let type = link.parameters(among: ["authIndexType"]).first ?? ("authIndexType", "service")
            route.query = [type, name] + route.query.filter { !$0.name.hasPrefix("authIndex") }
        }
        return await authenticate(on: route, once: id)
    }
}

extension Journey: CustomReflectable {
    /// Has no children, so that `dump` shows no token or cookie.
    public var customMirror: Mirror { Mirror(self, children: []) }
}

extension URL {
    /// The query's parameters of the given names, decoded as a form is.
    func parameters(among names: Set<String>) -> Parameters {
        var parts = URLComponents(url: self, resolvingAgainstBaseURL: false) ?? URLComponents()
        parts.percentEncodedQuery = parts.percentEncodedQuery?.replacing("+", with: "%20")
        return (parts.queryItems ?? []).filter { names.contains($0.name) }.map { ($0.name, $0.value ?? "") }
    }
}
