/// The name that Ping's SDK gives to the class that custom callbacks extend.
public typealias AbstractCallback = Callback

/// One thing that a step shows or asks for. It keeps the server's JSON whole, and changes only its inputs' values.
///
/// To add a type, subclass this with properties over ``output(_:)`` and ``setInput(_:suffix:)``, and register it with
/// ``CallbackRegistry``.
open class Callback: @unchecked Sendable {
    private let document: Locked<JSONValue>
    private let attached = Locked<StepContext?>(nil)

    /// From one element of a step's `callbacks`.
    public required init(json: JSONValue) { document = Locked(json) }

    /// The callback as it would now go back to the server.
    public var json: JSONValue { document.value }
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

    /// Sets that input, if the server sent it.
    public func setInput(_ value: JSONValue, suffix: String = "") {
        document.withLock { json in
            guard var inputs = json["input"]?.array, let index = inputs.firstIndex(where: { Self.isInput($0, suffix) })
            else { return }
            inputs[index]["value"] = value
            json["input"] = JSONValue(inputs)
        }
    }

    /// Nil for a callback that is not part of a step.
    package var context: StepContext? { attached.value }

    func attach(to context: StepContext) { attached.withLock { $0 = context } }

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
