/// A rule that the last answer broke.
public struct FailedPolicy: Sendable, Equatable, CustomStringConvertible {
    /// The rule, such as `MIN_LENGTH`.
    public let policyRequirement: String
    /// The rule's settings, such as `minLength`.
    public let params: [String: JSONValue]

    /// The server writes each as JSON inside a string.
    init(_ entry: JSONValue) {
        let policy = entry.string.flatMap { try? JSONValue(parsing: Bytes($0.utf8)) } ?? entry
        policyRequirement = policy["policyRequirement"]?.string ?? entry.string ?? ""
        params = policy["params"]?.dictionary ?? [:]
    }

    /// The rule and its settings.
    public var description: String { params.isEmpty ? policyRequirement : "\(policyRequirement) \(JSONValue(params))" }
}

/// Asks for a value that the server checks against policies.
public class AbstractValidatedCallback: Callback, @unchecked Sendable {
    /// The rules, as the server describes them.
    public var policies: JSONValue { output("policies") ?? .null }
    /// The rules that the last answer broke.
    public var failedPolicies: [FailedPolicy] { output("failedPolicies")?.array?.map(FailedPolicy.init) ?? [] }
    /// Whether the server is only to check the value and send the step again.
    public var validateOnly: Bool {
        get { input(suffix: "validateOnly")?.lenientBool ?? false }
        set { setInput(JSONValue(newValue), suffix: "validateOnly") }
    }
}

/// Asks for a user name: the server's `ValidatedCreateUsernameCallback`.
public final class ValidatedUsernameCallback: AbstractValidatedCallback, @unchecked Sendable {
    /// The user name that the user chooses. Set it to answer.
    public var username: String {
        get { inputText }
        set { inputText = newValue }
    }
}

/// Asks for a password: the server's `ValidatedCreatePasswordCallback`.
public final class ValidatedPasswordCallback: AbstractValidatedCallback, @unchecked Sendable {
    /// Whether the password may be shown as it is typed.
    public var echoOn: Bool { outputFlag("echoOn") }
    /// The password that the user chooses. Set it to answer.
    public var password: String {
        get { inputText }
        set { inputText = newValue }
    }
}

/// Asks for an attribute of the user's profile.
public class AttributeInputCallback: AbstractValidatedCallback, @unchecked Sendable {
    /// The attribute, such as `givenName`.
    public var name: String { outputText("name") }
    /// Whether the attribute must have a value.
    public var required: Bool { outputFlag("required") }
}

/// Asks for an attribute that is text.
public final class StringAttributeInputCallback: AttributeInputCallback, @unchecked Sendable {
    /// The attribute's text. Set it to answer.
    public var value: String {
        get { inputText }
        set { inputText = newValue }
    }
}

/// Asks for an attribute that is a number.
public final class NumberAttributeInputCallback: AttributeInputCallback, @unchecked Sendable {
    /// The attribute's number, or nil for none. Set it to answer.
    public var value: Double? {
        get { input()?.double ?? input()?.string.flatMap { Double($0) } }
        set { setInput(.nullable(newValue)) }
    }
}

/// Asks for an attribute that is yes or no.
public final class BooleanAttributeInputCallback: AttributeInputCallback, @unchecked Sendable {
    /// The attribute's value, yes or no. Set it to answer.
    public var value: Bool {
        get { inputFlag }
        set { inputFlag = newValue }
    }
}
