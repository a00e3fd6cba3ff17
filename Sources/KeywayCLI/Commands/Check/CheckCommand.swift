import FoundationEssentials
import Glibc
import Keyway
import KeywayCheck

private let origin = Option(
    "origin", "URL", "The site's origin. A second one is another that the server should accept",
    environment: "KEYWAY_ORIGIN", isRepeatable: true)
private let only = Option("case", "NAME", "Run only this case", isRepeatable: true)
private let expect = Option(
    "expect", "NAME=accept|refuse", "Fail unless the server has this policy in that case", isRepeatable: true)
private let strict = Option("strict", "Make warnings fail")
private let junit = Option("junit", "FILE", "Write the report to this file too, as JUnit XML")
private let listOption = Option("list", "Show the cases, and run none")
private let patience = Option("timeout", "SECONDS", "How long the driver may take over one request; 30 by default")

extension Command {
    static let checkServer = Command(
        name: "check", summary: "Find what your own passkey server gets wrong", operands: ["[DRIVER...]"],
        options: [origin, only, expect, strict, junit, listOption, patience],
        details: """
            It sends right responses with one thing changed, and makes 100 to 150 accounts: use a test server of \
            your own.
            DRIVER, after --, makes the requests. It gets one more argument: begin-registration or begin-sign-in, to \
            print the server's options; finish-registration or finish-sign-in, to post its standard input, and for \
            a sign-in to print the account's name. It exits with 0 for yes, 1 for no, and anything else for an error.
            KEYWAY_ACCOUNT names the account, which begin-registration makes if it is new; it is empty for a sign-in \
            that names nobody. KEYWAY_VISITOR is a folder for one browser's cookies.
            The exit status is 8 if a case fails, and 1, with no report, if the server refuses a right response.
            """,
        examples: [
            "keyway check --origin http://localhost:8000 -- ./driver.sh", "keyway check --list",
            "keyway check --origin http://localhost:8000 --expect cross-origin=refuse --junit report.xml -- ./driver.sh",
        ]
    ) { invocation in
        if invocation.has(listOption) { return try listCases(invocation.output) }
        let (check, output) = (try ServerCheck(invocation), invocation.output)
        guard !invocation.operands.isEmpty else { throw invocation.usageError("DRIVER is missing: give it after --") }
        try output.requireOpen()
        try invocation[junit].map(requireWritable)

        let folder = try SocketFolder()
        defer { folder.remove() }
        let driver = ShellDriver(
            command: invocation.operands, root: folder.path, timeout: try invocation.timeout() ?? .seconds(30))
        let report = try await check.run(
            driver, showingProgress: !output.isJSON && !output.isQuiet && !invocation.has(.verbose))

        let paragraphs = lines(of: report.description).map { $0.hasPrefix(" ") ? "  " + wrap($0, indent: 4) : $0 }
        try output.result(report.jsonValue, lines: paragraphs.flatMap(lines))
        if let path = invocation[junit] {
            do {
                try Descriptor(open: path, O_WRONLY | O_CREAT | O_TRUNC, mode: 0o666).write(report.junit().octets)
            } catch {
                throw KeywayError(.system, "cannot write the report to \(path): \(error)")
            }
        }
        if !report.isOK { throw ExitStatus(KeywayError.Category.refused.rawValue) }
    }
}

extension ServerCheck {
    fileprivate init(_ invocation: Invocation) throws {
        _ = try invocation.required(origin)
        try self.init(origins: invocation.all(origin))
        (cases, isStrict) = (invocation.all(only), invocation.has(strict))
        for text in invocation.all(expect) {
            let parts = text.split(separator: "=").map(String.init)
            guard parts.count == 2, let expectation = Expectation(rawValue: parts[1]) else {
                throw invocation.usageError("--expect takes NAME=accept or NAME=refuse")
            }
            guard expectations.updateValue(expectation, forKey: parts[0]) ?? expectation == expectation else {
                throw invocation.usageError("--expect says both accept and refuse for \(parts[0].quoted)")
            }
        }
    }

    /// On a terminal, shows one line that is rewritten as the run goes on, and cleared at its end.
    fileprivate func run(_ driver: ShellDriver, showingProgress: Bool) async throws -> CheckReport {
        guard showingProgress, isatty(STDERR_FILENO) == 1 else { return try await run(driver) }
        func show(_ line: String) {
            try? Descriptor.write(Bytes("\r\(line.padded(to: 30))\r".utf8), to: STDERR_FILENO, waiter: nil)
        }
        defer { show("") }
        return try await run(driver) { done, total in show("Checking case \(done + 1) of \(total)") }
    }
}

private func lines(of text: String) -> [String] {
    text.split(separator: "\n", omittingEmptySubsequences: false).map(String.init)
}

private func listCases(_ output: Output) throws {
    let rows = CheckCase.all.map { row in
        (row, ceremonies: CheckReport.Ceremony.allCases.filter { row.step(in: $0) != nil }.map(\.rawValue))
    }
    let json = rows.map {
        JSONValue.object(["name": $0.name, "ceremonies": $1, "due": $0.due.rawValue, "summary": $0.summary])
    }
    try output.result(
        ["cases": JSONValue(json)],
        rows: rows.map { [$0.name, $1.count > 1 ? "both" : $1[0], $0.due.rawValue, $0.summary] })
}

/// Refuses a wrong path before the run, which is long and makes accounts.
private func requireWritable(_ path: String) throws {
    do {
        guard !Output.isStandard(path) else { throw KeywayError(.usage, "standard output has the report already") }
        let isNew = access(path, F_OK) != 0
        _ = try Descriptor(open: path, O_WRONLY | O_CREAT | O_NONBLOCK)
        if isNew { unlink(path) }
    } catch {
        throw KeywayError(
            .usage, "cannot write the report to \(path): \(error)",
            remedy: "give --junit a file in a folder that you may write to")
    }
}
