/// What a user can do about an error, as a lower-case phrase in two wordings.
package struct Remedy: Sendable, Equatable, ExpressibleByStringInterpolation {
    /// For any program's user, so it names no flag, command or variable of `keyway`.
    package let text: String
    /// For the command line. Outside text in a command to paste must be `shellQuoted`.
    package let hint: String

    package init(_ text: String, hint: String? = nil) {
        self.text = text.printable
        self.hint = (hint ?? text).printable
    }

    package init(stringLiteral text: String) { self.init(text) }

    /// A remedy whose hint is `text` and then `more`.
    package init(_ text: String, adding more: String) { self.init(text, hint: text + more) }
}
