/// A change or a question that a key takes on its control socket, read from the words that name it.
package struct ControlAction: Sendable {
    package let words: [String]
    /// Gives `null`, except for the actions that are questions.
    package let perform: @Sendable (VirtualKey, Waiter) throws -> JSONValue

    /// Any action: those of ``init(userWords:)``, `list`, and `export` with a ``CredentialFormat``.
    package init(_ words: [String]) throws {
        switch words.first {
        case "list" where words.count == 1:
            self.init(words: words) { try $0.listCredentials(waiter: $1) }
        case "export":
            guard words.count == 2, let format = CredentialFormat(rawValue: words[1]) else {
                let names = CredentialFormat.allCases.map(\.rawValue).joined(separator: ", ")
                throw Self.mistake("export", takes: "one of \(names)", not: words.dropFirst())
            }
            self.init(words: words) { try $0.exportCredentials(as: format, waiter: $1) }
        default: try self.init(userWords: words)
        }
    }

    /// An action that plays the user, injects a fault, or asks for the log or the status.
    package init(userWords words: [String]) throws {
        self.words = words
        switch words {
        case ["log"]: perform = { key, _ in JSONValue(key.log.map(\.json)) }
        case ["status"]: perform = { key, _ in key.status }
        default:
            let change = try Self.change(named: words)
            perform = { key, _ in
                try change(key)
                return .null
            }
        }
    }

    private init(words: [String], perform: @escaping @Sendable (VirtualKey, Waiter) throws -> JSONValue) {
        (self.words, self.perform) = (words, perform)
    }

    private static func change(named words: [String]) throws -> @Sendable (VirtualKey) throws -> Void {
        let arguments = Array(words.dropFirst())
        switch words.first {
        case "plug" where arguments.isEmpty: return { $0.plug() }
        case "unplug" where arguments.isEmpty: return { $0.unplug() }
        case "touch" where arguments.isEmpty: return { $0.touch() }
        case "log" where arguments == ["clear"]: return { $0.clearLog() }
        case "fault" where arguments == ["clear"]: return { $0.clearFaults() }
        case "presence":
            let presence: VirtualKey.Presence = try choice(
                arguments, of: "presence", ["approve": .approve, "deny": .deny, "wait": .wait])
            return { $0.presence = presence }
        case "finger":
            let matches = try choice(arguments, of: "finger", ["match": true, "mismatch": false])
            return { $0.fingerMatches = matches }
        case "account":
            let name = arguments.joined(separator: " ")
            guard !name.isEmpty else { throw mistake("account", takes: "an account's name, or clear", not: []) }
            return { $0.controls.change { $0.pickedAccount = name == "clear" ? nil : name } }
        case "clock":
            let duration = try seconds(arguments, of: "clock")
            return { $0.advanceClock(by: duration) }
        case "fault":
            let fault = try fault(arguments)
            return { key in
                if arguments.first == "rewound-counter", !key.profile.countsSignatures {
                    throw KeywayError(
                        .invalidInput, "this key's counter is always 0, so it cannot be rewound",
                        remedy: "use a profile that counts signatures, or give it one with: fault counter N")
                }
                key.inject(fault)
            }
        default:
            throw KeywayError(
                .invalidInput,
                words.isEmpty ? "no action is given" : "there is no action \(words.joined(separator: " ").quoted)",
                remedy: "choose one of plug, unplug, touch, presence, finger, account, fault, clock, status, log")
        }
    }

    private static func fault(_ words: [String]) throws -> VirtualKey.Fault {
        if words.dropLast().last == "on" {
            let names = CTAPCommand.allCases.map(\.name) + U2FCommand.allCases.map(\.name)
            guard let command = words.last, names.contains(command) else {
                throw mistake(
                    "on", takes: "one of \(Set(names).sorted().joined(separator: ", "))", not: words.suffix(1))
            }
            return try fault(Array(words.dropLast(2))).on(command)
        }
        let arguments = Array(words.dropFirst())
        switch words.first {
        case "error":
            let status = arguments.first.flatMap { $0.hasPrefix("0x") ? UInt8($0.dropFirst(2), radix: 16) : UInt8($0) }
            guard let status, status != 0, arguments.count == 1 else {
                throw mistake("fault error", takes: "a CTAP status from 0x01 to 0xff", not: arguments)
            }
            return .error(status)
        case "delay": return .delay(try seconds(arguments, of: "fault delay"))
        case "counter":
            guard arguments.count == 1, let value = UInt32(arguments[0]) else {
                throw mistake("fault counter", takes: "a whole number from 0 to \(UInt32.max)", not: arguments)
            }
            return .counter(value)
        default:
            let others = ["error STATUS", "delay SECONDS", "counter N", "clear"]
            return try choice([words.joined(separator: " ")], of: "fault", others: others, VirtualKey.Fault.named)
        }
    }

    private static func choice<Value>(
        _ words: [String], of action: String, others: [String] = [], _ choices: KeyValuePairs<String, Value>
    ) throws -> Value {
        guard let chosen = choices.first(where: { [$0.key] == words }) else {
            throw mistake(action, takes: "one of \((choices.map(\.key) + others).joined(separator: ", "))", not: words)
        }
        return chosen.value
    }

    private static func seconds(_ words: [String], of action: String) throws -> Duration {
        guard words.count == 1, let seconds = Double(words[0]), (0...86400).contains(seconds) else {
            throw mistake(action, takes: "a number of seconds from 0 to 86400", not: words)
        }
        return .seconds(seconds)
    }

    private static func mistake(_ action: String, takes expected: String, not words: some Collection<String>)
        -> KeywayError
    {
        let given = words.isEmpty ? "" : ", not \(words.joined(separator: " ").quoted)"
        return KeywayError(.invalidInput, "\(action) takes \(expected)\(given)")
    }
}

extension VirtualKey {
    fileprivate var status: JSONValue {
        let counts = counts
        return .object([
            "profile": profile.name, "plugged": isPlugged, "presence": presence.rawValue,
            "fingerMatches": fingerMatches, "waitingForTouch": isWaitingForTouch,
            "pendingFaults": controls.inspect { $0.faults.count }, "touches": counts.touches, "fingers": counts.fingers,
            "pinChecks": counts.pinChecks, "account": controls.inspect { $0.pickedAccount },
        ])
    }
}
