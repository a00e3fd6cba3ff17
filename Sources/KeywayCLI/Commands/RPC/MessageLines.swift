import Glibc
import Keyway

/// Standard input and output, as one JSON message on each line.
final class MessageLines: Sendable {
    private static let longestLine = 4 << 20
    /// How much output may wait for a client that does not read it.
    private static let backlogLimit = 64 << 20

    /// The bytes that are yet to be written, or why no more can be.
    private let backlog = Locked<Result<Int, KeywayError>>(.success(0))
    private let writer: WorkerThread
    private let stop: Wakeup

    init() throws { (writer, stop) = (try WorkerThread(), try Wakeup()) }

    var unwrittenBytes: Int { get throws { try backlog.value.get() } }

    /// Calls `receive` on one thread with each line, until the input ends, the output fails or the task is cancelled.
    func read(_ receive: @escaping @Sendable (Result<JSONValue, KeywayError>) -> Void) async throws {
        let (input, waiter) = (try Input.standardInput(), Waiter(stop: stop))
        try await withTaskCancellationHandler {
            try await WorkerThread.run { _ in
                try JSONValue.readLines(
                    limit: Self.longestLine, from: { try input.read(upTo: 16384, waiter: waiter) }, receive)
            }
        } onCancel: {
            stop.raise()
        }
    }

    /// Never blocks, so that a client may write any number of requests before it reads.
    func send(_ message: JSONValue) {
        let line = message.encoded + [0x0A]
        account { waiting in
            guard waiting <= Self.backlogLimit else { throw Errno(ENOBUFS) }
            // A pipe that is ready takes PIPE_BUF bytes without blocking, which saves waking another thread.
            var output = pollfd(fd: STDOUT_FILENO, events: Int16(POLLOUT), revents: 0)
            if waiting == 0, line.count <= PIPE_BUF, poll(&output, 1, 0) == 1 { return try Self.write(line) }
            waiting += line.count
            writer.submit {
                let written = Result { try Self.write(line) }
                self.account { waiting in
                    try written.get()
                    waiting -= line.count
                }
            }
        }
    }

    private static func write(_ line: Bytes) throws { try Descriptor.write(line, to: STDOUT_FILENO, waiter: Waiter()) }

    /// Changes the backlog. The first failure ends both directions.
    private func account(_ change: (inout Int) throws -> Void) {
        backlog.withLock { backlog in
            guard case .success(var waiting) = backlog else { return }
            do {
                try change(&waiting)
                backlog = .success(waiting)
            } catch {
                backlog = .failure(.unreadOutput)
                stop.raise()
            }
        }
    }
}

extension KeywayError {
    static let unreadOutput = KeywayError(
        .system, "cannot write a reply: the client does not read standard output", remedy: "read it while calls run")
}
