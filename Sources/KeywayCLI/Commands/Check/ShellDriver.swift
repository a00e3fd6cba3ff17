import FoundationEssentials
import Keyway
import KeywayCheck

/// A driver that is a program. It is run once for each request, and each visitor is a folder.
struct ShellDriver: CheckDriver {
    let command: [String]
    /// A private folder, which holds the visitors and the response that is being sent.
    let root: String
    let timeout: Duration

    func beginRegistration(visitor: inout Visitor, account: String) async throws -> Data? {
        try await run("begin-registration", folder(of: &visitor), account).options
    }

    func beginSignIn(visitor: inout Visitor, account: String) async throws -> Data? {
        try await run("begin-sign-in", folder(of: &visitor), account).options
    }

    func finishRegistration(visitor: inout Visitor, account: String, response: Data) async throws -> CheckReply {
        try await run("finish-registration", folder(of: &visitor), account, input: response).reply
    }

    func finishSignIn(visitor: inout Visitor, account: String, response: Data) async throws -> CheckReply {
        try await run("finish-sign-in", folder(of: &visitor), account, input: response).reply
    }

    func copy(_ visitor: Visitor) throws -> Visitor {
        var (visitor, path) = (visitor, try newPath())
        try FileManager.default.copyItem(atPath: folder(of: &visitor), toPath: path)
        return ["folder": JSONValue(path)]
    }

    /// Whether every file is blank. So is a cookie jar of curl's that has only its opening comments.
    func isEmpty(_ visitor: Visitor) throws -> Bool {
        guard let folder = visitor["folder"]?.string else { return true }
        return try FileManager.default.contentsOfDirectory(atPath: folder).allSatisfy { name in
            let lines = try? Descriptor.contents(of: "\(folder)/\(name)").split(separator: 0x0A)
            return lines?.allSatisfy { $0.starts(with: "# ".utf8) } == true
        }
    }

    private func newPath() throws -> String { "\(root)/\(try Crypto.random(8).hex)" }

    private func folder(of visitor: inout Visitor) throws -> String {
        if let path = visitor["folder"]?.string { return path }
        let path = try newPath()
        try FileManager.default.createDirectory(
            atPath: path, withIntermediateDirectories: false, attributes: [.posixPermissions: 0o700])
        visitor["folder"] = JSONValue(path)
        return path
    }

    /// Runs the driver, and throws unless it exits with 0 or 1.
    private func run(_ verb: String, _ folder: String, _ account: String, input: Data = Data()) async throws
        -> CapturedRun
    {
        let file = root + "/input"
        let run: CapturedRun
        try input.write(to: URL(filePath: file))
        do {
            run = try await WorkerThread.run(deadline: .now + timeout) { waiter in
                try CapturedRun(
                    command + [verb], called: "the driver's \(verb)", input: file,
                    changing: ["KEYWAY_ACCOUNT": Bytes(account.utf8), "KEYWAY_VISITOR": Bytes(folder.utf8)],
                    isApart: true, limit: Limit.httpBodyBytes, waiter: waiter)
            }
        } catch let failure as Errno {
            throw KeywayError(
                .usage, "cannot run the driver \(command[0].quoted): \(failure)", remedy: "check its path and its mode")
        } catch let failure as KeywayError where failure.code == .timedOut {
            throw failure.reworded("the driver's \(verb) timed out after \(timeout)")
        }
        let said = run.words.isEmpty ? "" : ", and said \(run.words.quoted)"
        Trace.log("driver: \(verb) \(account): exit \(run.status)")
        guard run.status <= 1 else {
            throw KeywayError(.system, "the driver's \(verb) exited with \(run.status)\(said)")
        }
        return run
    }
}

extension CapturedRun {
    fileprivate var options: Data? { status == 0 ? output.data : nil }

    fileprivate var reply: CheckReply {
        CheckReply(isAccepted: status == 0, account: String(decoding: output, as: UTF8.self), message: words)
    }

    /// The last line of standard error, which is where programs put the cause, or else the start of the output.
    fileprivate var words: String {
        let complaint = String(decoding: errors, as: UTF8.self).trimmed.split(whereSeparator: \.isNewline).last
        return complaint.map(String.init) ?? String(decoding: output.prefix(1024), as: UTF8.self).trimmed
    }
}
