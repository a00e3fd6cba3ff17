/// The name that Ping's SDK gives to the class that custom callbacks extend.
public typealias AbstractCallback = Callback

/// One thing that a step shows or asks for. It keeps the server's JSON whole, and changes only its inputs' values.
///
/// To add a type, subclass this with properties over ``output(_:)`` and ``setInput(_:suffix:)``, and register it with
/// ``CallbackRegistry``.
open class Callback: @unchecked Sendable {
    private struct State {
        var json: JSONValue
        var answeredSuffixes: Set<String> = []
        var context: StepContext?
        var observer: (any JourneyObserver)?
    }

    /// Keeps the state, which may hold a password, out of `dump`. A subclass stays free to have its own mirror.
    private struct Unreflected: CustomReflectable {
        let state: Locked<State>

        var customMirror: Mirror { Mirror(self, children: []) }
    }

    private let storage: Unreflected

    /// From one element of a step's `callbacks`.
    public required init(json: JSONValue) { storage = Unreflected(state: Locked(State(json: json))) }

    /// The callback as it would now go back to the server.
    public var json: JSONValue { storage.state.value.json }
    /// The server's name for it, such as `NameCallback`.
    public var type: String { json["type"]?.string ?? "" }
    /// The text to ask with; empty if there is none.
    public var prompt: String { outputText("prompt") }

    /// The value that the server sent under `name`.
    public func output(_ name: String) -> JSONValue? {
        json["output"]?.array?.first { $0["name"]?.string == name }?["value"]
    }

    /// The value of the input whose name is `IDToken`, a number and `suffix`.
    public func input(suffix: String = "") -> JSONValue? {
        json["input"]?.array?.first { Self.isInput($0, suffix) }?["value"]
    }

    /// Sets the input that ``input(suffix:)`` reads, if the server sent it.
    public func setInput(_ value: JSONValue, suffix: String = "") {
        storage.state.withLock { state in
            Self.replaceInput(in: &state.json, suffix: suffix, with: value)
            state.answeredSuffixes.insert(suffix)
        }
    }

    /// Sets an input to a default, which does not count as an answer.
    func preset(_ text: String, suffix: String) {
        storage.state.withLock { Self.replaceInput(in: &$0.json, suffix: suffix, with: JSONValue(text)) }
    }

    /// The origin and the keys of the callback's journey. Nil for a callback that is not part of a step.
    package var context: StepContext? { storage.state.value.context }

    /// Is told what comes of the step, once it is submitted.
    package var observer: (any JourneyObserver)? {
        get { storage.state.value.observer }
        set { storage.state.withLock { $0.observer = newValue } }
    }

    /// Whether that input has been set, even to the value that the server gave it.
    func isAnswered(suffix: String = "") -> Bool { storage.state.value.answeredSuffixes.contains(suffix) }

    func attach(to context: StepContext) { storage.state.withLock { $0.context = context } }

    package func requireContext() throws -> StepContext {
        guard let context else {
            throw KeywayError(
                .invalidInput, "the callback is not part of a step", remedy: "take it from a ContinueNode")
        }
        return context
    }

    package func outputText(_ name: String) -> String { output(name)?.string ?? "" }
    package func outputFlag(_ name: String) -> Bool { output(name)?.lenientBool ?? false }
    func outputList(_ name: String) -> [String] { output(name)?.array?.map { $0.string ?? $0.description } ?? [] }

    var inputText: String {
        get { input()?.string ?? "" }
        set { setInput(JSONValue(newValue)) }
    }

    var inputFlag: Bool {
        get { input()?.lenientBool ?? false }
        set { setInput(JSONValue(newValue)) }
    }

    private static func replaceInput(in json: inout JSONValue, suffix: String, with value: JSONValue) {
        guard var inputs = json["input"]?.array, let index = inputs.firstIndex(where: { isInput($0, suffix) }) else {
            return
        }
        inputs[index]["value"] = value
        json["input"] = JSONValue(inputs)
    }

    private static func isInput(_ input: JSONValue, _ suffix: String) -> Bool {
        input["name"]?.string?.drop { !$0.isNumber }.drop(while: \.isNumber) == suffix[...]
    }
}

/// Says which class stands for each type of callback.
public final class CallbackRegistry: Sendable {
    /// The registry that every journey in the process uses.
    public static let shared = CallbackRegistry()

    private let classes = Locked<[String: Callback.Type]>([
        "BooleanAttributeInputCallback": BooleanAttributeInputCallback.self,
        "ChoiceCallback": ChoiceCallback.self,
        "ConfirmationCallback": ConfirmationCallback.self,
        "ConsentMappingCallback": ConsentMappingCallback.self,
        "DeviceProfileCallback": DeviceProfileCallback.self,
        "HiddenValueCallback": HiddenValueCallback.self,
        "KbaCreateCallback": KbaCreateCallback.self,
        "MetadataCallback": MetadataCallback.self,
        "NameCallback": NameCallback.self,
        "NumberAttributeInputCallback": NumberAttributeInputCallback.self,
        "PasswordCallback": PasswordCallback.self,
        "PollingWaitCallback": PollingWaitCallback.self,
        "RedirectCallback": RedirectCallback.self,
        "StringAttributeInputCallback": StringAttributeInputCallback.self,
        "SuspendedTextOutputCallback": SuspendedTextOutputCallback.self,
        "TermsAndConditionsCallback": TermsAndConditionsCallback.self,
        "TextInputCallback": TextInputCallback.self,
        "TextOutputCallback": TextOutputCallback.self,
        "ValidatedCreatePasswordCallback": ValidatedPasswordCallback.self,
        "ValidatedCreateUsernameCallback": ValidatedUsernameCallback.self,
    ])

    private init() {}

    /// From now on, callbacks of `type` are instances of `callback`.
    public func register(type: String, callback: Callback.Type) { classes.withLock { $0[type] = callback } }

    func callback(from json: JSONValue) -> Callback {
        (classes.value[json["type"]?.string ?? ""] ?? Callback.self).init(json: json)
    }
}
