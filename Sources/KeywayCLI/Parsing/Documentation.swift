import Keyway

private let format = Option("format", "FORMAT", "The form of the manual; man by default", choices: ["man", "markdown"])

extension Command {
    static let manual: Command = Command(
        name: "manual", summary: "Print the manual page", options: [format], examples: ["keyway manual | man -l -"]
    ) { invocation in
        try invocation.output.result(invocation[format] == "markdown" ? Program.table.markdown : Program.table.manPage)
    }

    static let completions: Command = Command(
        name: "completions", summary: "Print the completion script for bash, zsh or fish", operands: ["SHELL"],
        examples: ["source <(keyway completions bash)"]
    ) { invocation in
        switch invocation.operands {
        case ["bash"]: try invocation.output.result(Program.table.bashCompletions)
        case ["zsh"]: try invocation.output.result(Program.table.zshCompletions)
        case ["fish"]: try invocation.output.result(Program.table.fishCompletions)
        default: throw invocation.usageError("SHELL is bash, zsh or fish")
        }
    }
}
