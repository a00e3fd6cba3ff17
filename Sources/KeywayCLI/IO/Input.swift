import CProcess
import FoundationEssentials
import Glibc
import Keyway

/// Reads what the user hands to a command. A path of `-`, or none, is standard input.
enum Input {
    static let hasReadStandardInput = Locked(false)

    static func data(_ path: String?, limit: Int = Limit.documentBytes) async throws -> Data {
        let isStandard = [nil, "-", "/dev/stdin"].contains(path)
        if isStandard { try claimStandardInput() }
        return try await WorkerThread.run { waiter in
            if let path, !isStandard { return try Descriptor.contents(of: path, limit: limit, waiter: waiter).data }
            do {
                return try standardInput().readToEnd(name(of: path), limit: limit, waiter: waiter).data
            } catch let error as Errno {
                throw error.reading(name(of: path))
            }
        }
    }

    /// A server's reply, which may be a page, and so larger than a document.
    static func reply(_ path: String?) async throws -> Bytes {
        do {
            return try await data(path, limit: Limit.pageBytes).octets
        } catch let error as KeywayError where error.code == .limitExceeded {
            throw error.reworded("\(error.message) for a page, and of \(Limit.documentBytes >> 20) MiB for JSON")
        }
    }

    static func json(_ path: String?) async throws -> JSONValue {
        try JSONValue(parsing: await data(path).octets, name: name(of: path))
    }

    /// The one line of a PIN or token file, without its line end. Blank lines are skipped, but spaces on that
    /// line stay, since a PIN may have them.
    static func secret(_ path: String) async throws -> String {
        let text = try String(fileContents: await data(path).octets, name: name(of: path))
        // A token may come in the JSON that a sign-in printed, which jq spreads over several lines.
        let isDocument = text.trimmed.hasPrefix("{") && text.trimmed.hasSuffix("}")
        var lines = (isDocument ? text.filter { !$0.isNewline } : text).split(whereSeparator: \.isNewline)
        // A PIN may consist of spaces, so a file's only line always counts.
        if lines.count != 1 { lines.removeAll { $0.allSatisfy(\.isWhitespace) } }
        guard let line = lines.first, lines.count == 1, !line.utf8.contains(0) else {
            throw KeywayError(
                .invalidInput, "\(name(of: path)) \(lines.isEmpty ? "is empty" : "is not one line of text")",
                remedy: "put the secret alone in it, and save it as UTF-8")
        }
        return String(line)
    }

    /// A descriptor for standard input. A terminal is opened again, because setting O_NONBLOCK on the inherited
    /// descriptor would set it for the shell too.
    static func standardInput() throws -> Descriptor {
        if isatty(STDIN_FILENO) == 1, let own = try? Descriptor(open: "/dev/stdin", O_RDONLY | O_NONBLOCK) {
            return own
        }
        return try Descriptor(owning: Errno.check { fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 3) })
    }

    /// What to call the input in a message.
    static func name(of path: String?) -> String { path.flatMap { $0 == "-" ? nil : $0 } ?? "standard input" }

    private static func claimStandardInput() throws {
        guard !keyway_was_closed(STDIN_FILENO) else {
            throw KeywayError(
                .invalidInput, "cannot read standard input: it is closed", remedy: "name a file, or pipe one in")
        }
        try hasReadStandardInput.withLock { hasRead in
            if hasRead {
                throw KeywayError(.usage, "standard input is named twice", remedy: "put one of the two in a file")
            }
            hasRead = true
        }
        if isatty(STDIN_FILENO) == 1 { Terminal()?.write("Reading standard input; end it with Ctrl-D.\n") }
    }
}

/// A secret comes from a file or from the environment, and never from an argument, which other users can read.
struct SecretOption: Sendable {
    let option: Option
    let variable: String

    init(_ name: String, variable: String, _ what: String) {
        option = Option(name, "FILE", "A file that holds \(what). Or set \(variable) to it")
        self.variable = variable
    }
}

extension Invocation {
    func secret(_ source: SecretOption) async throws -> String? {
        guard let path = self[source.option] else { return try environmentText(source.variable) }
        return try await Input.secret(path)
    }
}
