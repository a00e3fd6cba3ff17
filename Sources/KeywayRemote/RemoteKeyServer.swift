import Glibc

/// Serves this machine's keys to another host, over a Unix socket that SSH or a container's mount carries there.
///
/// ```swift
/// let server = try RemoteKeyServer(socket: "/home/ada/key.sock", relyingPartyIDs: ["example.com"])
/// try await server.run()
/// ```
///
/// The other host is not trusted. It can ask only to register or sign in, only for the listed rp ids, and each request
/// needs a touch. PINs and accounts are asked for here, and only error codes cross.
public struct RemoteKeyServer: Sendable {
    /// Past this, the oldest connection that has asked for nothing is told "busy" and dropped, or else the new one.
    private static let connectionLimit = 32
    /// How long the other host may take to send its request, and to take the reply.
    private static let transferLimit = Duration.seconds(10)

    private let listener: Listener
    private let desk: Desk
    /// The open connections, oldest first.
    private let connections = Locked<[(connection: MessageSocket, hasAsked: Bool)]>([])

    /// Makes the socket, which only its owner can reach. It is removed when the last copy of the server goes.
    ///
    /// - Parameters:
    ///   - socket: Where to listen.
    ///   - relyingPartyIDs: The only rp ids that are served. Each must match exactly.
    ///   - keys: The keys and the prompts. Its timeout is the longest that a request may take; its fallback is never used.
    ///   - allowsSecrets: Whether the results of prf and largeBlob may cross.
    public init(
        socket: String, relyingPartyIDs: [String], keys: KeyAccess = KeyAccess(), allowsSecrets: Bool = false
    ) throws {
        guard !relyingPartyIDs.isEmpty, !relyingPartyIDs.contains(where: { $0.contains("*") }) else {
            throw KeywayError(.invalidInput, "there is no wildcard: each rp id to serve must be named exactly")
        }
        let listed = Set(try relyingPartyIDs.map(DomainName.relyingPartyID))
        desk = Desk(policy: Policy(relyingPartyIDs: listed, allowsSecrets: allowsSecrets), keys: keys)
        listener = try Listener(path: socket)
    }

    /// Serves until the task is cancelled, and returns once no key is blinking.
    public func run() async throws {
        try await withThrowingDiscardingTaskGroup { group in
            while !Task.isCancelled {
                do {
                    let connection = MessageSocket(socket: try await WorkerThread.run(listener.accept))
                    // The greeting comes first: a host that gets none takes the desk for absent, and uses its fallback.
                    connection.post(["keyway": "remote", "version": JSONValue(MessageSocket.version)])
                    if admit(connection) { group.addTask { await serve(connection) } }
                } catch let error as KeywayError where error.code == .cancelled {
                    return
                }
            }
        }
    }

    private func admit(_ connection: MessageSocket) -> Bool {
        connections.withLock { open in
            if open.count >= Self.connectionLimit {
                let idle = open.firstIndex { !$0.hasAsked }
                let dropped = idle.map { open.remove(at: $0).connection } ?? connection
                dropped.post(KeywayError(.keyBusy, "too many requests are waiting").remoteMessage)
                dropped.close()
                if idle == nil { return false }
            }
            open.append((connection, false))
            return true
        }
    }

    private func serve(_ connection: MessageSocket) async {
        defer { connections.withLock { $0.removeAll { $0.connection.socket === connection.socket } } }
        let reply: JSONValue
        do {
            let request = try await WorkerThread.run(deadline: .now + Self.transferLimit) { waiter in
                try RemoteRequest(connection.receive(waiter: waiter))
            }
            connections.withLock { open in
                open.firstIndex { $0.connection.socket === connection.socket }.map { open[$0].hasAsked = true }
            }
            reply = try await whileOpen(connection) { try await desk.perform(request, telling: connection.post) }
        } catch let error as KeywayError where error.code != .cancelled {
            reply = error.remoteMessage
        } catch {
            return
        }
        try? await WorkerThread.run(deadline: .now + Self.transferLimit) { try connection.send(reply, waiter: $0) }
    }

    /// Runs `work`, and cancels it if the other host closes the connection or sends anything more.
    private func whileOpen(_ connection: MessageSocket, _ work: @escaping @Sendable () async throws -> JSONValue)
        async throws -> JSONValue
    {
        try await withThrowingTaskGroup(of: JSONValue.self) { group in
            defer { group.cancelAll() }
            group.addTask(operation: work)
            group.addTask {
                _ = try await WorkerThread.run { try $0.wait(for: connection.socket.raw) }
                throw MessageSocket.Closed()
            }
            guard let first = try await group.next() else { throw MessageSocket.Closed() }
            return first
        }
    }
}
