/// Takes notes on binding, signing and migration. They name users and key ids, and hold no secret.
public struct Logger: Sendable {
    /// How much a note matters.
    public enum Level: String, Sendable {
        /// The level of a note that reports progress.
        case info = "INFO"
        /// Something failed or was left undone.
        case warning = "WARNING"
    }

    private let write: @Sendable (Level, String) -> Void

    /// Passes each note to `write`, on any thread.
    public init(_ write: @escaping @Sendable (Level, String) -> Void) { self.write = write }

    /// Writes every note to standard error.
    public static let standard = Logger { writeToStandardError("[\($0.rawValue)] \($1)") }
    /// Writes only warnings to standard error.
    public static let warning = Logger { if $0 == .warning { standard.write($0, $1) } }

    func info(_ note: String) { write(.info, note.printable) }
    func warn(_ note: String) { write(.warning, note.printable) }
}
