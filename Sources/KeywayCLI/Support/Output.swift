import FoundationEssentials
import Glibc
import Keyway

/// Results go to standard output, and everything else to standard error: for people, or as JSON lines.
struct Output: Sendable {
    let isJSON: Bool

    /// A result that is the same with and without `--json`.
    func result(_ text: String) throws {
        var rest = Bytes((text + "\n").utf8)[...]
        while !rest.isEmpty {
            do {
                rest = rest.dropFirst(
                    try Errno.check { rest.withUnsafeBytes { write(STDOUT_FILENO, $0.baseAddress, $0.count) } })
            } catch {
                guard error.code == EAGAIN else { throw KeywayError(.system, "cannot write the result: \(error)") }
                try Waiter().wait(for: STDOUT_FILENO, events: POLLOUT)
            }
        }
    }

    func result(_ json: Data) throws { try result(String(decoding: json, as: UTF8.self)) }

    /// A result as `json`, or as `lines` for people.
    func result(_ json: JSONValue, lines: [String]) throws {
        guard isJSON || !lines.isEmpty else { return }
        try result(isJSON ? json.description : lines.map(\.printable).joined(separator: "\n"))
    }

    /// A result as `json`, or in aligned columns, without the rows that have a nil.
    func result(_ json: JSONValue, rows: [[String?]]) throws {
        let cells = rows.filter { !$0.contains(nil) }.map { $0.compactMap { $0?.printable } }
        let widths = (0..<(cells.map(\.count).max() ?? 0)).map { column in
            cells.compactMap { $0.dropFirst(column).first?.count }.max() ?? 0
        }
        try result(json, lines: cells.map { zip($0, widths).map { $0.padded(to: $1 + 2) }.joined().trimmed })
    }

    /// Something for standard error. With `--json` it is `{"event": name, "message": message}` and `members`.
    func event(_ name: String, _ message: String, _ members: KeyValuePairs<String, JSONValue?> = [:]) {
        guard isJSON else { return writeToStandardError(message.printable) }
        var line: JSONValue = ["event": JSONValue(name), "message": JSONValue(message)]
        for (name, value) in members { line[name] = value }
        writeToStandardError(line.description)
    }

    func warn(_ message: String) { event("warning", isJSON ? message : "keyway: warning: " + message) }

    func fail(_ error: KeywayError) {
        guard isJSON else {
            writeToStandardError(
                "keyway: error: " + error.message + (error.hint.map { "\nkeyway: hint: " + $0 } ?? ""))
            return
        }
        event(
            "error", error.message,
            [
                "code": JSONValue(error.code.rawValue), "hint": error.hint.map { JSONValue($0) },
                "exception": error.exceptionName.map { JSONValue($0) },
            ])
    }
}

extension Invocation {
    var output: Output { Output(isJSON: has(.json)) }

    /// Lets a destructive command go on only with `--yes` or a yes at the terminal. `loss` is a sentence.
    func confirm(_ loss: String) async throws {
        if has(.yes) { return output.event("notice", loss) }
        guard let terminal = Terminal() else {
            throw KeywayError(
                .usage, "not confirmed, and there is no terminal to ask on. \(loss)", remedy: "add --yes to go ahead")
        }
        terminal.write(loss.printable + "\n")
        guard try await terminal.confirm("Go ahead?") else {
            throw KeywayError(.declined, "not confirmed; nothing was changed")
        }
    }
}

extension AuthenticatorDescription {
    var json: JSONValue {
        [
            "device": JSONValue(device), "name": JSONValue(name), "transport": JSONValue(transport.rawValue),
            "virtual": JSONValue(isVirtual),
        ]
    }
}
