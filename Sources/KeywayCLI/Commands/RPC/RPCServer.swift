import Keyway

/// JSON-RPC 2.0: matches requests to methods and replies to requests, and knows which calls are running.
final class RPCServer: Sendable {
    private typealias Respond = @Sendable (JSONValue?) -> Void

    private struct State {
        /// By the JSON text of the call's id, or by a serial number for a notification.
        var running: [String: (key: Int?, task: Task<Void, Never>)] = [:]
        /// Keyway's own requests that await an answer, by id.
        var questions: [String: AsyncStream<JSONValue>.Continuation] = [:]
        var serial = 0
    }

    /// A batch's responses are all held at once, and each may be a hundred times the size of its request.
    private static let longestBatch = 10_000

    let invocation: Invocation
    let keys = OpenKeys()
    private let methods: [String: RPCMethod]
    private let lines: MessageLines
    private let state = Locked(State())

    init(_ invocation: Invocation, methods: [RPCMethod]) throws {
        (self.invocation, lines) = (invocation, try MessageLines())
        self.methods = Dictionary(methods.map { ($0.name, $0) }) { $1 }
    }

    /// Serves until the input ends. Calls that were piped in may then finish, but none may go on waiting.
    func run() async throws {
        var failure: (any Error)?
        do {
            try await lines.read { self.receive($0) }
            try await drain(patience: .milliseconds(500)) { state.withLock { $0.running.count } }
        } catch {
            failure = error
        }
        for call in state.value.running.values { call.task.cancel() }
        keys.closeAll()
        // In a task of its own, since after a signal this one can no longer sleep.
        await Task { _ = try? await drain(patience: .seconds(5)) { state.withLock { $0.running.count } } }.value
        guard try await drain(patience: .seconds(10), { try lines.unwrittenBytes }) else {
            throw KeywayError.unreadOutput
        }
        if let failure { throw failure }
    }

    /// Waits for `remaining` to reach zero. False if it stays the same for as long as `patience`.
    @discardableResult
    private func drain(patience: Duration, _ remaining: () throws -> Int) async throws -> Bool {
        var last = (count: 0, time: ContinuousClock.now)
        while case let count = try remaining(), count > 0 {
            if count != last.count { last = (count, .now) }
            guard .now < last.time + patience else { return false }
            try await sleep(until: .now + .milliseconds(1))
        }
        return true
    }

    func notify(_ method: String, _ params: JSONValue) {
        lines.send(["jsonrpc": "2.0", "method": JSONValue(method), "params": params])
    }

    /// Sends the client a request, and gives the message that answers it.
    func request(_ method: String, _ params: JSONValue) async throws -> JSONValue {
        let (answers, answer) = AsyncStream<JSONValue>.makeStream()
        let id = state.withLock { state in
            state.serial += 1
            state.questions["k\(state.serial)"] = answer
            return "k\(state.serial)"
        }
        defer { state.withLock { $0.questions[id] = nil } }
        lines.send(["jsonrpc": "2.0", "id": JSONValue(id), "method": JSONValue(method), "params": params])
        for await message in answers { return message }
        throw KeywayError.cancelled
    }

    func cancel(id: JSONValue) { state.withLock { $0.running[id.description] }?.task.cancel() }

    /// The running calls whose parameter `key` is this handle.
    func calls(on key: Int) -> [Task<Void, Never>] { state.value.running.values.filter { $0.key == key }.map(\.task) }

    private func receive(_ line: Result<JSONValue, KeywayError>) {
        switch line {
        case .failure(let error):
            lines.send(Self.response(to: .null, .failure(KeywayError(.parseError, error.message))))
        case .success(let message) where message.array?.count ?? 0 > Self.longestBatch:
            let error = KeywayError(.invalidRequest, "the batch has more calls than the limit of \(Self.longestBatch)")
            lines.send(Self.response(to: .null, .failure(error)))
        case .success(let message):
            guard let batch = message.array, !batch.isEmpty else {
                return dispatch(message) { $0.map(self.lines.send) }
            }
            // A batch is answered by one array, once all its calls have ended.
            let gathered = Locked((missing: batch.count, responses: [JSONValue]()))
            for message in batch {
                dispatch(message) { response in
                    gathered.withLock { batch in
                        if let response { batch.responses.append(response) }
                        batch.missing -= 1
                        if batch.missing == 0, !batch.responses.isEmpty { self.lines.send(JSONValue(batch.responses)) }
                    }
                }
            }
        }
    }

    /// Calls `respond` exactly once: with nil for a notification, and for an answer to one of Keyway's requests.
    private func dispatch(_ message: JSONValue, respond: @escaping Respond) {
        let id = message["id"]
        if message["method"] == nil, message["result"] ?? message["error"] != nil {
            // An answer may come after its call has ended, and is then dropped.
            state.withLock { $0.questions[id?.string ?? ""] }?.yield(message)
            return respond(nil)
        }
        let isValidID = id.map { $0.string != nil || $0.double != nil || $0.isNull } ?? true
        guard isValidID, message["jsonrpc"] == "2.0", let name = message["method"]?.string else {
            let error = KeywayError(
                .invalidRequest,
                #"a request is an object with "jsonrpc": "2.0", a method, and a string or number as id"#)
            return respond(Self.response(to: isValidID ? id ?? .null : .null, .failure(error)))
        }
        let finish: @Sendable (Result<JSONValue, KeywayError>) -> Void = { outcome in
            respond(id.map { Self.response(to: $0, outcome) })
        }
        do {
            if let id, state.withLock({ $0.running[id.description] != nil }) {
                throw KeywayError(.invalidRequest, "a call with this id is still running")
            }
            let params = message["params"].flatMap { $0.isNull || $0 == [] ? nil : $0 } ?? [:]
            switch try method(name, taking: params).start(RPCCall(id: id ?? .null, params: params, server: self)) {
            case .now(let result): finish(.success(result))
            case .later(let work): spawn(work, id: id, key: params["key"]?.int, finish: finish)
            }
        } catch {
            finish(.failure(KeywayError(error)))
        }
    }

    private func method(_ name: String, taking params: JSONValue) throws -> RPCMethod {
        guard let method = methods[name] else {
            throw KeywayError(
                .methodNotFound, "there is no method \(name.quoted)",
                remedy: "use one of \(methods.keys.sorted().joined(separator: ", "))")
        }
        guard let members = params.members else { throw KeywayError(.invalidParams, "params must be an object") }
        if let stray = members.first(where: { !method.params.contains($0.name) }) {
            throw KeywayError(
                .invalidParams, "\(name) has no parameter \(stray.name.quoted)",
                remedy: "it takes \(method.params.isEmpty ? "none" : method.params.joined(separator: ", "))")
        }
        return method
    }

    private func spawn(
        _ work: @escaping @Sendable () async throws -> JSONValue, id: JSONValue?, key: Int?,
        finish: @escaping @Sendable (Result<JSONValue, KeywayError>) -> Void
    ) {
        state.withLock { state in
            state.serial += 1
            let name = id?.description ?? "#\(state.serial)"
            let task = Task {
                let outcome: Result<JSONValue, KeywayError>
                do {
                    outcome = .success(try await work())
                } catch {
                    outcome = .failure(Task.isCancelled ? .cancelled : KeywayError(error))
                }
                // Under one lock, so that the id is free by the time the client has the reply, and the reply is on
                // its way by the time the call counts as ended.
                self.state.withLock { state in
                    state.running[name] = nil
                    finish(outcome)
                }
            }
            state.running[name] = (key, task)
        }
    }

    private static func response(to id: JSONValue, _ outcome: Result<JSONValue, KeywayError>) -> JSONValue {
        switch outcome {
        case .success(let result): ["jsonrpc": "2.0", "id": id, "result": result]
        case .failure(let error): ["jsonrpc": "2.0", "id": id, "error": error.rpcError]
        }
    }
}
