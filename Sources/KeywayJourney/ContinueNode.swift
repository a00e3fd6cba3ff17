import FoundationEssentials

/// What the callbacks of a step need to run a ceremony.
package struct StepContext: Sendable {
    /// The origin that goes into the `Origin` header and the client data.
    package let origin: Origin
    /// The server's own origin. ``origin`` may be another, which several servers can share.
    package let server: Origin
    package let keys: KeyAccess
    /// Whether Keyway submits the step, and so sees what comes of it.
    package var seesOutcome = false
    /// The observers of the journey's earlier steps, oldest first.
    package var earlierObservers: [any JourneyObserver] = []
}

/// A step of a journey. Fill in its ``callbacks``, then call ``next()``.
public final class ContinueNode: Node {
    private static let redirectParameters: Set = [
        "code", "state", "form_post_entry", "responsekey", "RelayState", "nonce", "scope", "error", "errorCode",
        "errorMessage",
    ]

    /// What the server asks for, in its order. One of a type that nobody registered is a plain ``Callback``.
    public let callbacks: [Callback]
    /// The step as it came.
    public let input: JSONValue
    /// The journey to which the step is submitted. Nil for a step that was read from JSON.
    let route: Route?

    /// A step that your own code got from the server at `origin`. Post ``json()`` back with that `Origin` header.
    public convenience init(json: Data, origin: String, keys: KeyAccess = KeyAccess()) throws {
        let origin = try Origin(url: origin)
        let context = StepContext(origin: origin, server: origin, keys: keys)
        try self.init(JSONValue(parsing: json.octets, name: "the step"), context: context, route: nil)
    }

    init(_ step: JSONValue, context: StepContext, route: Route?) throws {
        guard step["callbacks"] != nil else {
            throw KeywayError(
                .invalidInput, "this is not a step of a journey: it has no callbacks",
                remedy: "a success or a failure ends the journey, and needs no answer")
        }
        let entries = try JSONField(step).required("callbacks").elements()
        for entry in entries { _ = try entry.text("type") }
        let plain = entries.map { CallbackRegistry.shared.callback(from: $0.value) }
        callbacks = WebAuthnCallback.recognise(among: plain)
        input = step
        self.route = route
        var context = context
        context.earlierObservers = route?.observers ?? []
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

    /// Submits the step's answers, and returns the next step or the journey's outcome.
    public func next() async -> any Node { await submit(once: []) }

    /// Submits a step with a ``RedirectCallback``, given the URL to which the other site sent the user back.
    public func next(returningTo url: URL) async -> any Node {
        await submit(once: url.parameters(among: Self.redirectParameters))
    }

    /// Reports that the answered step could not be handed on, so the server will never see it.
    package func noteNotSent() async {
        for observer in observers { await observer.note(.notSent, isDirect: true) }
    }

    func all<Kind>(_: Kind.Type) -> [Kind] { callbacks.compactMap { $0 as? Kind } }

    /// The lone button beside a WebAuthn request ("Use Recovery Code") or a wait ("Cancel"). Its default value counts
    /// as pressed, so it is cleared when the step is read.
    var sideButton: ConfirmationCallback? {
        guard callbacks.contains(where: { $0 is WebAuthnCallback || $0 is PollingWaitCallback }) else { return nil }
        return all(ConfirmationCallback.self).first { $0.options.count == 1 }
    }

    var observers: [any JourneyObserver] { callbacks.compactMap(\.observer) }

    var answered: JSONValue {
        ProtectStep(self)?.fillUnansweredFields()
        var step = input
        step["callbacks"] = JSONValue(callbacks.map(\.json))
        return step
    }

    /// What an error must not quote.
    var secrets: [String] {
        all(PasswordCallback.self).map(\.password) + all(ValidatedPasswordCallback.self).map(\.password)
            + all(KbaCreateCallback.self).map(\.selectedAnswer) + [input["authId"]?.string ?? ""]
    }

    /// The text answers by prompt, each with what cannot be seen at its ends.
    private var slips: [(prompt: String, slip: String?)] {
        callbacks.filter { !$0.prompt.isEmpty }.map {
            ($0.prompt, (($0 as? KbaCreateCallback)?.selectedAnswer ?? $0.input()?.string)?.unseenEnd)
        }
    }

    private func submit(once: Parameters) async -> any Node {
        guard var route else {
            return FailureNode(KeywayError(.invalidInput, "this step was read from JSON, so it has no server"))
        }
        // The server would send such a step again for ever.
        if let callback = callbacks.first(where: \.isUnregisteredBinding) {
            return FailureNode(
                KeywayError(
                    .unhandledCallback, "the step has a \(callback.type), and device binding is not set up",
                    remedy: "import KeywayBinding, and call BindingModule.registerCallbacks() before the journey starts"
                ))
        }
        for (prompt, slip) in slips { route.slips[prompt] = slip }
        return await route.journey.authenticate(on: route, once: once, submitting: self)
    }
}

extension ContinueNode: CustomReflectable {
    /// Has only the callbacks' types, so that `dump` shows no `authId` or answer.
    public var customMirror: Mirror { Mirror(self, children: ["callbacks": callbacks.map(\.type)]) }
}

extension Callback {
    /// Whether this is a device-binding callback that no class stands for, and that nobody has filled in by hand.
    fileprivate var isUnregisteredBinding: Bool {
        ["DeviceBindingCallback", "DeviceSigningVerifierCallback"].contains(type)
            && Swift.type(of: self) == Callback.self && !isAnswered(suffix: "jws") && !isAnswered(suffix: "clientError")
    }
}
