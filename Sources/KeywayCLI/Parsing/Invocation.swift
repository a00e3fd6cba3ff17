import Keyway

/// A command line that has been matched against the table.
struct Invocation: Sendable {
    /// The words that name the command, `keyway` first.
    private(set) var path: [String]
    private(set) var command: Command
    private(set) var operands: [String] = []
    private var values: [String: [String]] = [:]
    let slips = PINSlips()

    /// Parses `arguments`, in which options may come anywhere. Errors never repeat a value or an operand, which might
    /// be a misplaced PIN.
    init(_ arguments: [Bytes], table root: Command) throws {
        (path, command) = ([root.name], root)
        var rest = arguments.map { String(decoding: $0, as: UTF8.self) }[...]
        var given: [(name: String, value: String?)] = []
        while let word = rest.popFirst() {
            if word == "--" {
                operands += rest
                break
            } else if word.hasPrefix("--") {
                given.append(Self.option(word, taking: &rest, in: command))
            } else if word.utf8.count == 2, word.first == "-", let letter = word.last, letter.isLetter {
                // Only a dash and one letter is a short option. A longer word is an operand: a base64url id may begin
                // with a dash.
                guard let option = Option.everywhere.first(where: { $0.letter == letter }) else {
                    throw usageError("unknown option \(word)")
                }
                given.append((option.name, nil))
            } else if operands.isEmpty, let next = command.subcommands.first(where: { $0.name == word }) {
                (path, command) = (path + [word], next)
            } else if command.run == nil, word == "help" {
                given.append(("help", nil))
            } else if command.run == nil {
                throw usageError("unknown command \(word.quoted)", suggesting: command.subcommand(like: word))
            } else if command.operands.dropFirst(operands.count).first?.hasSuffix("...") == true {
                operands += [word] + rest
                break
            } else {
                operands.append(word)
            }
        }
        if given.contains(where: { $0.name == Option.help.name }) {
            values[Option.help.name] = []
            return
        }
        for (name, value) in given { try record(name, value) }
        try checkOperands()
        // Another program's command line is passed on byte for byte, and need not be UTF-8.
        try requireUTF8(arguments.dropLast(command.operands == ["COMMAND..."] ? operands.count : 0))
    }

    /// The option's value, or else its environment variable's.
    subscript(option: Option) -> String? { all(option).first }

    func all(_ option: Option) -> [String] {
        values[option.name] ?? option.environment.flatMap(environmentValue).map { [$0] } ?? []
    }

    /// Whether the option is on the command line.
    func has(_ option: Option) -> Bool { values[option.name] != nil }

    func required(_ option: Option) throws -> String {
        guard let value = self[option] else {
            throw usageError("\(option.spelling) is needed: \(option.help.asPhrase)")
        }
        return value
    }

    func integer<Value: FixedWidthInteger>(_ option: Option, as: Value.Type = Int.self) throws -> Value? {
        try self[option].map { text in
            guard let number = Value(text), number >= 0 else {
                throw usageError("--\(option.name) takes a whole number from 0 to \(Value.max)")
            }
            return number
        }
    }

    func base64(_ option: Option) throws -> Bytes? {
        try self[option].map { text in
            guard let bytes = Bytes(base64: text.trimmed), !bytes.isEmpty else {
                throw usageError("--\(option.name) takes base64 or base64url")
            }
            return bytes
        }
    }

    func usageError(_ message: String) -> KeywayError {
        KeywayError(.usage, message, remedy: "see \(path.joined(separator: " ")) --help")
    }

    /// Splits off an option's name and value. Subcommands' options are searched too, since an option may come before the
    /// subcommand that it belongs to.
    private static func option(_ word: String, taking rest: inout ArraySlice<String>, in command: Command) -> (
        String, String?
    ) {
        let name = String(word.dropFirst(2).prefix { $0 != "=" })
        if name.count + 2 < word.count { return (name, String(word.dropFirst(name.count + 3))) }
        let known = command.tree().lazy.flatMap(\.command.options).first { $0.name == name }
        return (name, known?.value == nil ? nil : rest.popFirst())
    }

    private mutating func record(_ name: String, _ value: String?) throws {
        let accepted = command.acceptedOptions
        guard let option = accepted.first(where: { $0.name == name }) else {
            if accepted.contains(where: { $0.name == name + "-file" }) {
                throw usageError("there is no --\(name), since other users can read arguments; use --\(name)-file")
            }
            let meant = command.listedOptions.map(\.name).nearest(to: name)
            throw usageError("unknown option --\(name)", suggesting: meant.map { "--" + $0 })
        }
        guard (option.value == nil) == (value == nil) else {
            throw usageError(option.value.map { "--\(name) needs a value: \($0)" } ?? "--\(name) takes no value")
        }
        if let value, !option.choices.isEmpty, !option.choices.contains(value) {
            throw usageError("--\(name) takes one of: \(option.choices.joined(separator: ", "))")
        }
        guard option.isRepeatable || value == nil || !has(option) else { throw usageError("--\(name) is given twice") }
        values[name, default: []] += value.map { [$0] } ?? []
    }

    /// Refuses arguments and options' variables that are not UTF-8, which would otherwise name another file or account.
    private func requireUTF8(_ arguments: ArraySlice<Bytes>) throws {
        if let index = arguments.firstIndex(where: { String(validating: $0, as: UTF8.self) == nil }) {
            throw KeywayError(
                .usage, "argument \(index + 1) is not UTF-8 text",
                remedy: "write it in UTF-8; if it is a path, rename the file or link to it")
        }
        for variable in command.options.filter({ !has($0) }).compactMap(\.environment) {
            _ = try environmentText(variable)
        }
    }

    /// Throws if an operand is one of the command's options with a dash missing, such as `-json`.
    func refuseOptionsWithOneDash() throws {
        guard let option = command.acceptedOptions.first(where: { operands.contains("-" + $0.name) }) else { return }
        throw KeywayError(.usage, "unknown option -\(option.name)", remedy: "did you mean --\(option.name)?")
    }

    private func checkOperands() throws {
        if let missing = command.operands.dropFirst(operands.count).first, !missing.hasPrefix("[") {
            throw usageError("\(missing) is missing")
        }
        if operands.count > command.operands.count, command.operands.last?.contains("...") != true {
            try refuseOptionsWithOneDash()
            let allowed = command.operands.isEmpty ? "none" : command.operands.joined(separator: " ")
            throw usageError("too many arguments: \(path.joined(separator: " ")) takes \(allowed)")
        }
    }

    private func usageError(_ message: String, suggesting name: String?) -> KeywayError {
        name.map { KeywayError(.usage, message, remedy: "did you mean \($0)?") } ?? usageError(message)
    }
}

extension String {
    /// A line of help as part of a message: its first sentence, without the capital.
    fileprivate var asPhrase: String {
        let sentence = firstRange(of: ". ").map { self[..<$0.lowerBound] } ?? self[...]
        return sentence.prefix(1).lowercased() + sentence.dropFirst()
    }
}
