extension Command {
    private static let width = 100

    func usage(path: [String]) -> String {
        (path + (run == nil ? ["COMMAND"] : []) + ["[OPTIONS]"] + operands).joined(separator: " ")
    }

    var paragraphs: [String] { details.split(separator: "\n").map(String.init) }

    /// Its own examples; a group borrows the first of each of its commands.
    var shownExamples: [String] { examples.isEmpty ? subcommands.compactMap(\.shownExamples.first) : examples }

    /// The text of `--help`.
    func help(path: [String]) -> String {
        var sections = [summary + ".", "Usage: " + usage(path: path)]
        sections += paragraphs.map { Self.wrap($0, indent: 0) }
        if !subcommands.isEmpty { sections.append(Self.table("Commands:", subcommands.map { ($0.name, $0.summary) })) }
        sections.append(Self.table("Options:", acceptedOptions.map(\.row)))
        sections.append((["Examples:"] + shownExamples).joined(separator: "\n  "))
        return sections.joined(separator: "\n\n")
    }

    private static func table(_ title: String, _ rows: [(String, String)]) -> String {
        let column = (rows.map(\.0.count).max() ?? 0) + 4
        let lines = rows.map { ("  " + $0).padded(to: column) + wrap($1, indent: column) }
        return ([title] + lines).joined(separator: "\n")
    }

    private static func wrap(_ text: String, indent: Int) -> String {
        var lines: [String] = []
        for word in text.split(separator: " ") {
            if let last = lines.last, indent + last.count + 1 + word.count <= width {
                lines[lines.count - 1] += " " + word
            } else {
                lines.append(String(word))
            }
        }
        return lines.joined(separator: "\n" + "".padded(to: indent))
    }
}

extension String {
    func padded(to width: Int) -> String { self + String(repeating: " ", count: Swift.max(width - count, 0)) }
}
