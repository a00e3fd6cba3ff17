extension Command {
    private static let width = 100

    func usage(path: [String]) -> String {
        (path + (run == nil ? ["COMMAND"] : []) + ["[OPTIONS]"] + operands).joined(separator: " ")
    }

    var paragraphs: [String] { details.split(separator: "\n").map(String.init) }

    /// Its own examples; a group borrows the first of each of its commands.
    var shownExamples: [String] { examples.isEmpty ? subcommands.compactMap(\.shownExamples.first) : examples }

    /// What bare `keyway` prints.
    var shortHelp: String {
        let end = "Start with `keyway demo`. `keyway COMMAND --help` explains a command."
        return ([summary + ".", "Usage: " + usage(path: [name])] + commandTables + [end]).joined(separator: "\n\n")
    }

    /// The text of `--help`. The top one has its paragraphs, which end with the exit statuses, last.
    func help(path: [String]) -> String {
        let prose = paragraphs.map { Self.wrap($0, indent: 0) }
        let (rare, usual) = (listedOptions.filter(\.isRare), listedOptions.filter { !$0.isRare })
        var sections = [summary + ".", "Usage: " + usage(path: path)] + (path.count > 1 ? prose : []) + commandTables
        if !usual.isEmpty { sections.append(Self.table("Options", usual.map(\.row))) }
        sections.append((["Examples:"] + shownExamples).joined(separator: "\n  "))
        sections.append(Self.table(usual.isEmpty ? "Options" : "More options", rare.map(\.row)))
        return (sections + (path.count > 1 ? [] : prose)).joined(separator: "\n\n")
    }

    private var commandTables: [String] {
        let (groups, width) = (Dictionary(grouping: subcommands, by: \.heading), subcommands.map(\.name.count).max())
        let headings = subcommands.map(\.heading).reduce(into: [String?]()) { if !$0.contains($1) { $0.append($1) } }
        return headings.map { heading in
            let commands = groups[heading] ?? []
            guard let heading else { return "Also: " + commands.map(\.name).joined(separator: ", ") }
            return Self.table(heading, commands.map { ($0.name.padded(to: width ?? 0), $0.summary) })
        }
    }

    private static func table(_ title: String, _ rows: [(String, String)]) -> String {
        let column = (rows.map(\.0.count).max() ?? 0) + 4
        let lines = rows.map { ("  " + $0).padded(to: column) + wrap($1, indent: column) }
        return ([title + ":"] + lines).joined(separator: "\n")
    }

    static func wrap(_ text: String, indent: Int) -> String {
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

extension Option {
    private static let rare =
        [.topOrigin, .unchecked, .caFile, .fallback, .askpass, .verificationTime] + relatedOriginOptions + everywhere

    /// Whether it goes at the foot of a command's help.
    fileprivate var isRare: Bool { Self.rare.contains(self) }
}

extension String {
    func padded(to width: Int) -> String { self + String(repeating: " ", count: Swift.max(width - count, 0)) }
}
