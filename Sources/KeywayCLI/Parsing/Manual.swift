import Keyway

/// The whole command table as one document. Options that many commands share are explained once.
extension Command {
    private static let sharedOptions = Option.keyOptions + [.yes] + Option.everywhere
    private static let environment = [
        ("KEYWAY_HOME", "The data folder; by default keyway in XDG_DATA_HOME, or in ~/.local/share"),
        ("KEYWAY_TUNNEL_URL", "Replaces the scheme, host and port of a phone's tunnel, for tests"),
    ]

    /// keyway(1), in roff.
    var manPage: String {
        func escaped(_ text: String) -> String {
            "\\&" + text.replacing("\\", with: "\\e").replacing("-", with: "\\-").replacing("'", with: "\\(aq")
        }
        func list(_ rows: [(String, String)]) -> [String] {
            rows.flatMap { [".TP", "\\fB\(escaped($0))\\fR", escaped($1 + ".")] }
        }
        var lines = [
            ".TH KEYWAY 1 \"\" \"Keyway \(keywayVersion)\" \"User Commands\"", ".SH NAME", "keyway \\- \(summary)",
        ]
        for (path, command) in tree() {
            lines += path.count == 1 ? [".SH SYNOPSIS"] : [".SS \(escaped(path.dropFirst().joined(separator: " ")))"]
            lines += ["\\fB\(escaped(command.usage(path: path)))\\fR"]
            lines += command.prose.flatMap { [".PP", escaped($0)] } + list(command.ownOptions.map(\.row))
            if !command.examples.isEmpty { lines += [".PP", ".EX"] + command.examples.map(escaped) + [".EE"] }
            if path.count == 1 {
                lines += [".SH COMMON OPTIONS"] + list(Self.sharedOptions.map(\.row)) + [".SH COMMANDS"]
            }
        }
        return (lines + [".SH ENVIRONMENT"] + list(Self.environment)).joined(separator: "\n")
    }

    /// The command reference in Markdown, which is kept as docs/commands.md.
    var markdown: String {
        func table(_ title: String, _ rows: [(String, String)]) -> [String] {
            let body = rows.map { "| `\($0)` | \($1.replacing("|", with: "\\|")) |" }
            return rows.isEmpty ? [] : [(["| \(title) | Meaning |", "|---|---|"] + body).joined(separator: "\n")]
        }
        var blocks = ["# Commands", "Written by `keyway manual --format markdown` from the table that `--help` uses."]
        for (path, command) in tree() {
            if path.count > 1 {
                blocks.append("\(String(repeating: "#", count: path.count)) \(path.joined(separator: " "))")
            }
            blocks +=
                ["`\(command.usage(path: path))`"] + command.prose + table("Option", command.ownOptions.map(\.row))
            if !command.examples.isEmpty {
                blocks.append((["```sh"] + command.examples + ["```"]).joined(separator: "\n"))
            }
            if path.count == 1 {
                blocks += table("Common option", Self.sharedOptions.map(\.row)) + table("Variable", Self.environment)
            }
        }
        return blocks.joined(separator: "\n\n")
    }

    private var ownOptions: [Option] { options.filter { $0.isListed && !Self.sharedOptions.contains($0) } }

    private var prose: [String] {
        let shared = options.filter(Self.sharedOptions.contains).map { "--" + $0.name }
        return [summary + "."] + paragraphs
            + (shared.isEmpty ? [] : ["Common options: \(shared.joined(separator: ", "))."])
    }
}
