import Glibc
import KeywayVirtual

private let device = Option(
    "device", "DEVICE", "The virtual key: virtual, virtual:FILE or socket:PATH", environment: "KEYWAY_DEVICE")

extension Command {
    static let answerPage = Command(
        name: "answer", summary: "Answer one request of a page, for an adapter",
        options: [device, SecretOption.pin.option],
        details: """
            Reads {"request": TEXT, "frames": [URL, ...]} from standard input: the page script's text, and the \
            addresses of its frame and of each frame around it, as the driver knows them. Prints the reply for the \
            script. A ceremony that fails is a reply too, and its cause is a warning on standard error. The command \
            stops when nothing reads its output any more.
            """,
        examples: ["keyway virtual browser answer < request.json"]
    ) { invocation in
        do {
            try invocation.output.result(await reply(to: invocation).json())
        } catch let error where KeywayError(error).code == .cancelled {
            // Pages abort requests all the time, so that is no error to print.
            throw ExitStatus(KeywayError.Category.interrupted.rawValue)
        }
    }
}

private func reply(to invocation: Invocation) async throws -> JSONValue {
    let (output, name) = (invocation.output, invocation[device])
    let key = try await OpenKey(device: name, virtualOnly: true, for: invocation)
    let pin = ScriptedInteraction(pin: try await invocation.secret(.pin))
    let page = PageKey(key: key, user: PickedAccountInteraction(devices: [name ?? ""], base: pin)) { error in
        output.warn(error.forTester(advice: error.hint))
    }
    let message = JSONField(try await Input.json(nil))
    let text = try message.required("request").string()
    let frames = try message.required("frames").elements().map { try $0.string() }
    return try await whileOutputIsRead { try await page.reply(to: text, frames: frames) }
}

/// Cancels `work` if standard output's reader goes away. Otherwise an autofill request, which has no timeout, would
/// outlive a test run that was killed.
private func whileOutputIsRead(_ work: @escaping @Sendable () async throws -> JSONValue) async throws -> JSONValue {
    try await withThrowingTaskGroup(of: JSONValue.self) { group in
        group.addTask(operation: work)
        group.addTask {
            // With no event asked for, poll reports only errors and hang-ups.
            _ = try await WorkerThread.run { try $0.wait(for: STDOUT_FILENO, events: 0) }
            throw KeywayError.cancelled
        }
        defer { group.cancelAll() }
        return try await group.next() ?? .null
    }
}
