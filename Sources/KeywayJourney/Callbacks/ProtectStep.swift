/// A step that asks for PingOne Protect's signals, which only Ping's own library can collect.
///
/// The marketplace nodes send a MetadataCallback with hidden values, each preset to its id, and would take that id
/// for the signals. The built-in nodes send a callback with an input for each.
struct ProtectStep {
    /// One input of a callback.
    struct Field {
        let callback: Callback
        let suffix: String

        var isAnswered: Bool { callback.isAnswered(suffix: suffix) }

        func set(_ text: String) { callback.setInput(JSONValue(text), suffix: suffix) }
    }

    static let signalsID = "pingone_risk_evaluation_signals"
    static let errorID = "clientError"
    private static let builtInTypes = ["PingOneProtectInitializeCallback", "PingOneProtectEvaluationCallback"]

    /// The hidden value for the device's signals. Nil in the step that only starts the collection.
    let signals: Field?
    let clientError: Field?

    /// Finds the callbacks of a PingOne Protect step. Nil for any other step.
    init?(_ node: ContinueNode) {
        if let callback = node.callbacks.first(where: { Self.builtInTypes.contains($0.type) }) {
            let field = { (suffix: String) in
                callback.input(suffix: suffix).map { _ in Field(callback: callback, suffix: suffix) }
            }
            (signals, clientError) = (field("signals"), field(Self.errorID))
        } else if node.all(MetadataCallback.self).contains(where: { $0.value["_type"] == "PingOneProtect" }) {
            let field = { (id: String) in
                node.all(HiddenValueCallback.self).first { $0.valueId == id }.map { Field(callback: $0, suffix: "") }
            }
            (signals, clientError) = (field(Self.signalsID), field(Self.errorID))
        } else {
            return nil
        }
    }

    func includes(_ callback: Callback) -> Bool { callback === signals?.callback || callback === clientError?.callback }

    /// The step's inputs as they go back when nobody has answered them: empty signals, and an error that says why.
    var defaults: [(field: Field, text: String)] {
        let error = signals?.isAnswered == true ? "" : "PingOne Protect is not supported by this client"
        return [(signals, ""), (clientError, error)].compactMap { field, text in
            field.flatMap { $0.isAnswered ? nil : ($0, text) }
        }
    }

    func fillUnansweredFields() { for (field, text) in defaults { field.callback.preset(text, suffix: field.suffix) } }
}
