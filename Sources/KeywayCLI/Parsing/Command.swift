import Keyway

/// An entry of the command table, from which parsing, `--help`, the manual and the completions all come.
struct Command: Sendable {
    typealias Action = @Sendable (Invocation) async throws -> Void

    let name: String
    /// What the command does, in one line that starts with a capital and has no full stop.
    let summary: String
    /// The operands as a usage line shows them: `FILE`, `[FILE]`, or a last one such as `COMMAND...` that takes the
    /// rest.
    var operands: [String] = []
    var options: [Option] = []
    /// Whether it only reads a key, or works on what the key already holds, so that a missing `virtual:FILE` is a mistake.
    var needsExistingKey = false
    /// The longer help text, with one paragraph on each line.
    var details = ""
    /// Example command lines, for the help and the manual.
    var examples: [String] = []
    var subcommands: [Command] = []
    /// The heading that its parent's help shows it under. With nil, that help gives only its name.
    var heading: String? = "Commands"
    /// What the command does when it runs; nil for a command that only groups others.
    var run: Action?

    var acceptedOptions: [Option] { options + Option.everywhere }
    /// The options that the help and the completions show.
    var listedOptions: [Option] { acceptedOptions.filter(\.isListed) }

    /// This command and all below it, each with the words that name it.
    func tree(under parents: [String] = []) -> [(path: [String], command: Command)] {
        [(parents + [name], self)] + subcommands.flatMap { $0.tree(under: parents + [name]) }
    }
}

extension [Command] {
    func under(_ heading: String?) -> [Command] {
        map { command in
            var command = command
            command.heading = heading
            return command
        }
    }
}

struct Option: Sendable, Equatable {
    /// The option's long name, without the dashes.
    let name: String
    /// What its value is called, such as `FILE`; nil for a switch.
    var value: String?
    var help: String
    /// The variable that gives the value when the option does not.
    var environment: String?
    /// The values that it takes, if they can be listed.
    var choices: [String] = []
    var isRepeatable = false
    /// The letter of its short form, such as `v` for `-v`.
    var letter: Character?
    private(set) var isListed = true

    init(
        _ name: String, _ value: String? = nil, _ help: String, environment: String? = nil, choices: [String] = [],
        isRepeatable: Bool = false
    ) {
        self.name = name
        self.value = value
        self.help = help
        self.environment = environment
        self.choices = choices
        self.isRepeatable = isRepeatable
    }

    /// Makes a switch, which is an option that takes no value.
    init(_ name: String, _ help: String) { self.init(name, nil, help) }

    /// A switch that has a short form.
    init(_ name: String, letter: Character, _ help: String) {
        self.init(name, help)
        self.letter = letter
    }

    /// This option for a command that has no use for it. It is accepted, so that a script can give one set of options
    /// to all the commands that manage a key.
    var unlisted: Option {
        var option = self
        option.isListed = false
        return option
    }

    var spelling: String { "--\(name)" + (value.map { " \($0)" } ?? "") }

    /// Its spelling and its meaning, for a table.
    var row: (String, String) {
        var parts = [help]
        if !choices.isEmpty { parts.append("One of: \(choices.joined(separator: ", "))") }
        if isRepeatable { parts.append("May be repeated") }
        if let environment { parts.append("Also from \(environment)") }
        return (spelling + (letter.map { ", -\($0)" } ?? ""), parts.joined(separator: ". "))
    }
}

extension KeywayError.Code {
    static let usage = Self("usage", .input)
}

/// Ends the program with a status and no message, for a command that has said all there is to say.
struct ExitStatus: Error {
    let code: Int32

    init(_ code: Int32) { self.code = code }
}
