import FoundationEssentials

/// What the callbacks of a step need to run a ceremony.
package struct StepContext: Sendable {
    package let origin: Origin
    /// The server's own host. The origin may claim another, which several servers can share.
    package let host: String
    package let keys: KeyAccess
}

/// A step of a journey. Fill in its ``callbacks``, then call ``next()``.
public final class ContinueNode: Node {
    private static let redirectParameters: Set = [
        "code", "state", "form_post_entry", "responsekey", "RelayState", "nonce", "scope", "error",
    ]

    /// What the server asks for, in its order. One of a type that nobody registered is a plain ``Callback``.
    public let callbacks: [Callback]
    /// The step as it came.
    public let input: JSONValue
    let route: (journey: Journey, query: Query)?

    /// A step that your own code got from the server at `origin`. Post ``json()`` back with that `Origin` header.
    public convenience init(json: Data, origin: String, keys: KeyAccess = KeyAccess()) throws {
        let origin = try Origin(url: origin)
        let context = StepContext(origin: origin, host: origin.host, keys: keys)
        try self.init(JSONValue(parsing: json.octets, name: "the step"), context: context, route: nil)
    }

    init(_ step: JSONValue, context: StepContext, route: (Journey, Query)?) throws {
        guard step["callbacks"] != nil else {
            throw KeywayError(
                .invalidInput, "this is not a step of a journey: it has no callbacks",
                remedy: "a success or a failure ends the journey, and needs no answer")
        }
        let entries = try JSONField(step).required("callbacks").elements()
        for entry in entries { _ = try entry.required("type").string() }
        let plain = entries.map { CallbackRegistry.shared.callback(from: $0.value) }
        callbacks = WebAuthnCallback.recognise(among: plain)
        input = step
        self.route = route
        for callback in callbacks { callback.attach(to: context) }
        sideButton?.selectedIndex = nil
    }

    /// The name that the journey's author gave this page.
    public var stage: String? {
        input["stage"]?.string ?? all(MetadataCallback.self).lazy.compactMap { $0.value["stage"]?.string }.first
    }
    /// The page's title.
    public var header: String? { input["header"]?.string }
    /// The text under the title.
    public var pageDescription: String? { input["description"]?.string }

    /// The step with its inputs as they now stand, and all else as it came. It holds any password that was set.
    public func json() -> Data { answered.json() }

    /// Submits the step.
    public func next() async -> any Node { await submit(once: []) }

    /// Submits a step with a ``RedirectCallback``, given the URL to which the other site sent the user back.
    public func next(returningTo url: URL) async -> any Node {
        await submit(once: url.parameters(among: Self.redirectParameters))
    }

    func all<Kind>(_: Kind.Type) -> [Kind] { callbacks.compactMap { $0 as? Kind } }

    /// "Use Recovery Code" beside a WebAuthn request, or the way out of a wait. Its default value means "pressed".
    var sideButton: ConfirmationCallback? {
        guard callbacks.contains(where: { $0 is WebAuthnCallback || $0 is PollingWaitCallback }) else { return nil }
        return all(ConfirmationCallback.self).first { $0.options.count == 1 }
    }

    private var answered: JSONValue {
        var step = input
        step["callbacks"] = JSONValue(callbacks.map(\.json))
        return step
    }

    private func submit(once: Query) async -> any Node {
        guard let route else {
            return FailureNode(KeywayError(.invalidInput, "this step was read from JSON, so it has no server"))
        }
        let passwords = all(PasswordCallback.self).map(\.password) + all(ValidatedPasswordCallback.self).map(\.password)
        return await route.journey.authenticate(
            query: route.query, once: once, step: answered, secrets: passwords + [input["authId"]?.string ?? ""])
    }
}
