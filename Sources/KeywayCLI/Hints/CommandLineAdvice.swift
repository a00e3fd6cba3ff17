import KeywayCore

/// Advice from a library that the command line can make exact, by naming a flag, a command or a variable.
protocol CommandLineAdvice: Advice {
    /// What follows `keyway: hint:`. Outside text in a command to paste must be `shellQuoted`.
    var hint: String { get }
}

extension KeywayError {
    /// The remedy as the command line words it.
    var hint: String? { (advice as? any CommandLineAdvice)?.hint.printable ?? remedy }

    /// The cause and then the hint, for a warning.
    var explanation: String { hint.map { "\(message); \($0)" } ?? message }
}
