import Keyway

/// The shell completion scripts. Each finds the command from the words so far, and offers its subcommands, its options
/// or an option's values.
extension Command {
    private var commandLines: [(line: String, command: Command)] { tree().map { ($0.joined(separator: " "), $1) } }

    var bashCompletions: String {
        """
        _keyway() {
            local line=keyway word offers current=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD - 1]}
            for word in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
        \(shellStepIntoSubcommand)
            done
        \(shellOffers)
            mapfile -t COMPREPLY < <(compgen -W "$offers" -- "$current")
        }
        complete -o default -F _keyway keyway
        """
    }

    var zshCompletions: String {
        """
        #compdef keyway
        _keyway() {
            local line=keyway word offers current=$words[CURRENT] previous=$words[CURRENT-1]
            for word in "${(@)words[2,CURRENT-1]}"; do
        \(shellStepIntoSubcommand)
            done
        \(shellOffers)
            if [[ -n $offers ]]; then compadd -- ${=offers}; else _files; fi
        }
        _keyway "$@"
        """
    }

    var fishCompletions: String {
        func quoted(_ text: String) -> String { "'\(text.replacing("\\", with: "\\\\").replacing("'", with: "\\'"))'" }
        let entries = commandLines.flatMap { line, command in
            let start = "complete -c keyway -n '__keyway_is \(line)'"
            return command.subcommands.map { "\(start) -f -a \($0.name) -d \(quoted($0.summary))" }
                + command.listedOptions.map { option in
                    let values =
                        option.offers.isEmpty ? " -r" : " -x -a \(quoted(option.offers.replacing("$(", with: "(")))"
                    return "\(start) -l \(option.name)\(option.value == nil ? "" : values) -d \(quoted(option.help))"
                }
        }
        return """
            function __keyway_is
                set -l line keyway
                for word in (commandline -opc)[2..]
                    contains -- "$line $word" \(commandLines.map { quoted($0.line) }.joined(separator: " ")); and set line "$line $word"
                end
                test "$line" = "$argv"
            end
            \(entries.joined(separator: "\n"))
            """
    }

    private var shellStepIntoSubcommand: String {
        let known = commandLines.dropFirst().map { "'\($0.line)'" }.joined(separator: " | ")
        return "        case \"$line $word\" in \(known)) line=\"$line $word\" ;; esac"
    }

    /// Shell code that sets the variable `offers` to this command's completions. If it stays empty, the shell offers
    /// files.
    private var shellOffers: String {
        let cases = commandLines.flatMap { line, command in
            let options = command.listedOptions
            return options.filter { $0.value != nil }.map { ("'\(line):--\($0.name):'*", [$0.offers]) } + [
                ("'\(line):'*':-'*", options.map { "--" + $0.name }), ("'\(line):'*", command.subcommands.map(\.name)),
            ]
        }
        let body = cases.map { "    \($0)) offers=\"\($1.joined(separator: " "))\" ;;" }
        return (["    case \"$line:$previous:$current\" in"] + body + ["    esac"]).joined(separator: "\n")
    }
}

extension Option {
    /// Its values, as shell words. Those of a device include the USB keys that are attached when the user asks.
    fileprivate var offers: String {
        guard value == Option.device.value else { return choices.joined(separator: " ") }
        return "auto usb nfc virtual phone $(keyway list --quiet 2>/dev/null | grep -o '^/dev/hidraw[0-9]*')"
    }
}
