/// A remedy as a value, so that a front end can put it in its own words.
///
/// The library's text names no flag, command or variable, since an app's user has none of them. Each module lists its
/// remedies in an enum, and `KeywayCLI/Hints` gives each a text that names the flag or command.
package protocol Advice: Sendable {
    /// The remedy for any program's user, as a lower-case phrase.
    var text: String { get }
}
