/// A remedy as a value, so that a front end can put it in its own words.
///
/// The library's text names no flag, command or variable, since an app's user has none of them. Each module lists such
/// remedies in an enum, and the command line words them again in its `Hints` folder.
package protocol Advice: Sendable {
    /// The remedy for any program's user, as a lower-case phrase.
    var text: String { get }
}
