/// Asks for one of several choices.
public final class ChoiceCallback: Callback, @unchecked Sendable {
    /// What there is to choose from.
    public var choices: [String] { outputList("choices") }
    /// The index that the server suggests.
    public var defaultChoice: Int { output("defaultChoice")?.lenientInt ?? 0 }
    /// The answer, from 0.
    public var selectedIndex: Int {
        get { input()?.lenientInt ?? defaultChoice }
        set { setInput(JSONValue(newValue)) }
    }
}

/// Offers buttons.
///
/// Beside a WebAuthn request or a wait there may be a single one, such as "Use Recovery Code". Pressing it discards
/// the rest of the step, so set ``selectedIndex`` only if the user chose it.
public final class ConfirmationCallback: Callback, @unchecked Sendable {
    private static let notPressed = 100

    /// The buttons' labels.
    public var options: [String] { outputList("options") }
    /// The index that the server suggests.
    public var defaultOption: Int { output("defaultOption")?.lenientInt ?? 0 }
    /// The server's code for the set of buttons: -1 where ``options`` names them.
    public var optionType: Int { output("optionType")?.lenientInt ?? -1 }
    /// How to present the prompt.
    public var messageType: MessageType { MessageType(output("messageType")) }
    /// The button that is pressed, from 0; nil for none.
    public var selectedIndex: Int? {
        get { input()?.lenientInt.flatMap { $0 == Self.notPressed ? nil : $0 } }
        set { setInput(JSONValue(newValue ?? Self.notPressed)) }
    }
}

/// Asks the user to accept terms.
public final class TermsAndConditionsCallback: Callback, @unchecked Sendable {
    /// Which terms these are.
    public var version: String { outputText("version") }
    /// The text of the terms.
    public var terms: String { outputText("terms") }
    /// When the terms were written, in ISO 8601.
    public var createDate: String { outputText("createDate") }
    /// Whether the user accepts the terms. Set it to answer.
    public var accepted: Bool {
        get { inputFlag }
        set { inputFlag = newValue }
    }
}

/// Asks the user to agree to share data.
public final class ConsentMappingCallback: Callback, @unchecked Sendable {
    /// The mapping's name.
    public var name: String { outputText("name") }
    /// The mapping's name, as the user should see it.
    public var displayName: String { outputText("displayName") }
    /// The URL of the mapping's icon.
    public var icon: String { outputText("icon") }
    /// How much is shared.
    public var accessLevel: String { outputText("accessLevel") }
    /// Whether the journey goes on only with consent.
    public var isRequired: Bool { outputFlag("isRequired") }
    /// The question that asks for the user's consent.
    public var message: String { outputText("message") }
    /// The fields of the user's data that would be shared.
    public var fields: [String] { outputList("fields") }
    /// Whether the user agrees to share the data. Set it to answer.
    public var accepted: Bool {
        get { inputFlag }
        set { inputFlag = newValue }
    }
}
