import CProcess
import FoundationEssentials
import Glibc
import Keyway

/// Results go to standard output, and everything else to standard error: for people, or as JSON lines.
struct Output: Sendable {
    typealias Members = KeyValuePairs<String, (any JSONRepresentable)?>

    let isJSON: Bool
    var isQuiet = false
    /// Standard output and standard error, where they were empty files of the user's when the command began.
    private let newFiles = Output.emptyOwnFiles

    private static let emptyOwnFiles = [STDOUT_FILENO, STDERR_FILENO].filter { descriptor in
        var status = stat()
        return fstat(descriptor, &status) == 0 && status.st_mode & S_IFMT == S_IFREG && status.st_size == 0
            && status.st_uid == geteuid()
    }

    /// This output, for a result that holds a secret. A file that the shell has just made for it gets mode 0600.
    @discardableResult
    func forSecret(on descriptor: Int32 = STDOUT_FILENO) -> Output {
        if newFiles.contains(descriptor) { fchmod(descriptor, 0o600) }
        return self
    }

    /// Whether a person reads the result, and no program.
    var isForPerson: Bool { !isJSON && isatty(STDOUT_FILENO) == 1 }

    /// Whether `path` is `-`, or another name of standard output.
    static func isStandard(_ path: String) -> Bool {
        var (named, output) = (stat(), stat())
        guard stat(path, &named) == 0, fstat(STDOUT_FILENO, &output) == 0 else { return path == "-" }
        return path == "-" || (named.st_dev, named.st_ino) == (output.st_dev, output.st_ino)
    }

    /// Runs `print`, which writes the result of a change that has been made. If it cannot, the error ends with `change`,
    /// so that nobody takes the failure for "nothing happened".
    func after(_ change: String, print: (Output) throws -> Void) throws {
        do { try print(self) } catch { throw KeywayError(error).noting([change]) }
    }

    /// Throws if standard output is closed. Call it before an action whose result cannot be had a second time.
    func requireOpen() throws {
        guard keyway_was_closed(STDOUT_FILENO) else { return }
        throw KeywayError(
            .system, "cannot write the result: standard output is closed", remedy: "redirect it to a file or a pipe")
    }

    /// A result that is the same with and without `--json`. It is written as it is, so it must be safe for a terminal.
    func result(_ text: String) throws { try result(bytes: Bytes((text + "\n").utf8)) }

    func result(bytes: Bytes) throws {
        try requireOpen()
        do {
            try Descriptor.write(bytes, to: STDOUT_FILENO, waiter: Waiter())
        } catch let error as Errno {
            throw KeywayError(.system, "cannot write the result: \(error)")
        }
    }

    /// A result that is always JSON.
    func result(_ json: Data) throws { try result(String(decoding: json, as: UTF8.self).printableJSON) }

    /// A result as `json`, or as `lines` for people.
    func result(_ json: JSONValue, lines: [String]) throws {
        guard isJSON || !lines.isEmpty else { return }
        try result(isJSON ? json.description.printableJSON : lines.map(\.printableLine).joined(separator: "\n"))
    }

    /// A result as `json`, or in aligned columns, without the rows that have a nil.
    func result(_ json: JSONValue, rows: [[String?]]) throws { try result(json, lines: Self.aligned(rows)) }

    static func aligned(_ rows: [[String?]]) -> [String] {
        let cells = rows.filter { !$0.contains(nil) }.map { $0.compactMap { $0?.printable } }
        // A long cell sticks out of its column. Padding every row to it would take its length times their number.
        let widths = (0..<(cells.map(\.count).max() ?? 0)).map { column in
            cells.compactMap { $0.dropFirst(column).first?.count }.filter { $0 <= 128 }.max() ?? 0
        }
        return cells.map { row in
            let line = zip(row, widths).map { $0.padded(to: $1) }.joined(separator: "  ")
            return line.lastIndex { $0 != " " }.map { String(line[...$0]) } ?? ""
        }
    }

    /// News for standard error, which `--quiet` leaves out. With `--json` it is `{"event": name, "message": message}`
    /// and `members`.
    func event(_ name: String, _ message: String, _ members: Members = [:]) {
        if !isQuiet { prompt(name, message, members) }
    }

    /// An event that `--quiet` keeps, because the user must act on it or cannot see it again.
    func prompt(_ name: String, _ message: String, _ members: Members = [:]) {
        guard isJSON else { return writeToStandardError(message.printableLine) }
        writeEvent(name, message, JSONValue.object(members).members ?? [])
    }

    func warn(_ message: String) { if !isQuiet { report("warning", message) } }

    /// A line of `--verbose`.
    @Sendable func trace(_ message: String) { report("trace", message) }

    func fail(_ error: KeywayError) {
        guard isJSON else {
            report("error", error.message)
            if let hint = error.hint { report("hint", hint) }
            return
        }
        let members = JSONValue.object([
            "code": error.code.rawValue, "hint": error.hint, "exception": error.exceptionName,
        ])
        writeEvent("error", error.message, (members.members ?? []) + (error.details?.members ?? []))
    }

    /// One of Keyway's own lines, such as `keyway: warning: …`. No other line starts with `keyway:`.
    private func report(_ kind: String, _ message: String) {
        isJSON ? writeEvent(kind, message, []) : writeToStandardError("keyway: \(kind): \(message.printable)")
    }

    private func writeEvent(_ name: String, _ message: String, _ members: [JSONValue.Member]) {
        let line = JSONValue.object(["event": name, "message": message])
        writeToStandardError(line.merging(members).description.printableJSON)
    }
}

extension Invocation {
    var output: Output { Output(isJSON: has(.json), isQuiet: has(.quiet)) }

    /// Lets a destructive command go on only with `--yes` or a yes at the terminal. `loss` is a sentence, which
    /// `items` may complete. The user may have `list` run before answering.
    func confirm(_ loss: String, items: [String] = [], list: (() async throws -> Void)? = nil) async throws {
        let whole = items.isEmpty ? loss : "\(loss) \(items.joined(separator: "; "))."
        if has(.yes) { return output.event("notice", whole) }
        guard let terminal = Terminal() else {
            throw KeywayError(
                .usage, "not confirmed, and there is no terminal to ask on. \(whole)", remedy: "add --yes to go ahead")
        }
        terminal.write(loss: loss, items: items)
        if list != nil { terminal.write("To see its passkeys first, answer \"list\". That takes the PIN.\n") }
        guard try await terminal.confirm("Go ahead?", list: list) else {
            throw KeywayError(.declined, "not confirmed; nothing was changed")
        }
    }
}

extension Terminal {
    func write(loss: String, items: [String]) {
        write(([loss] + items.map { "  " + $0 }).map { $0.printableLine + "\n" }.joined())
    }
}

extension Int {
    /// The number and its noun, such as "2 passkeys".
    func counting(_ noun: String) -> String { "\(self) \(noun)\(self == 1 ? "" : "s")" }
}

extension AuthenticatorDescription {
    var json: JSONValue {
        .object(["device": device, "name": name, "transport": transport.rawValue, "virtual": isVirtual])
    }
}
