/// One ceremony on a desk: it sends the request, passes the desk's events on to the user, and reads the result.
actor RemoteAttempt<Value: Sendable>: Attempt {
    /// Makes the result from the credential's JSON and the account's name, if the desk confirmed one; nil if malformed.
    typealias Reader = @Sendable (JSONValue, AuthenticatorDescription, String?) throws -> Value?

    private let key: RemoteKey
    private let options: RemoteRequest.Options
    private let origins: (own: Origin?, top: Origin?)
    private let clientDataHash: Bytes
    private let account: String?
    private let ceremony: Ceremony
    private let read: Reader
    private var connection: MessageSocket?
    private var value: Value?

    init<Options>(
        on key: RemoteKey, _ options: RemoteRequest.Options, for request: CeremonyRequest<Options>,
        in ceremony: Ceremony, read: @escaping Reader
    ) {
        (self.key, self.options, self.ceremony, self.read) = (key, options, ceremony, read)
        (origins, clientDataHash) = ((request.origin, request.topOrigin), request.clientDataHash)
        account = request.account
    }

    func prepare() async throws -> Readiness {
        do {
            connection = try await key.connect(by: ceremony.deadline)
        } catch let error as KeywayError where error.code == .noKey && ceremony.waitsForKey {
            key.explainWait(in: ceremony)
            throw error
        }
        return Readiness(match: .undisclosed, needsOnlyTouch: true)
    }

    /// The touch on the desk both chooses its key and completes the request.
    func waitToBeChosen() async throws -> ChoiceResult {
        value = try await run()
        return .chosen
    }

    func perform(isPINRetry: Bool) async throws -> Value { if let value { value } else { try await run() } }

    func close() -> Bool {
        connection.take()?.close()
        return false
    }

    nonisolated func interrupt() {}

    private func run() async throws -> Value {
        guard let connection, let origin = origins.own else {
            throw KeywayError(
                .missingCapability, "\(key.description) serves only sites, so it cannot protect a local key",
                remedy: "use a security key that is attached to this machine")
        }
        // The desk's time runs out a little sooner, so that its account of why arrives before this side gives up.
        let remaining = ceremony.deadline - .now
        let request = RemoteRequest(
            options: options, origin: origin, topOrigin: origins.top,
            timeout: remaining - min(remaining / 5, .seconds(1)), waitsForKey: ceremony.waitsForKey, account: account)
        do {
            return try await WorkerThread.run(deadline: ceremony.deadline) { [self] waiter in
                // A busy desk answers and closes without reading the request.
                do { try connection.send(request.message(), waiter: waiter) } catch is MessageSocket.Closed {}
                while true {
                    if let value = try handle(connection.receive(waiter: waiter), for: request) { return value }
                }
            }
        } catch is MessageSocket.Closed {
            throw KeywayError(
                .keyRemoved, "the connection to the desk at \(key.path) was lost before it answered",
                remedy: .serveOnDesk(path: key.path))
        } catch let error as KeywayError where error.code == .timedOut {
            throw error.reworded("the key on the desk was not touched in time")
        } catch let error as KeywayError where error.code == .noKey && ceremony.waitsForKey {
            // The selection would ask again at once, and the desk announces each request. So pause, and near the
            // deadline wait until it has passed.
            let isNearlyOver = ceremony.deadline - .now < .seconds(10)
            try await sleep(until: isNearlyOver ? ceremony.deadline + .milliseconds(100) : .now + .seconds(5))
            throw error
        }
    }

    /// The result, if `message` is one. Throws if it is an error.
    private nonisolated func handle(_ message: JSONValue, for request: RemoteRequest) throws -> Value? {
        let site = request.relyingPartyID ?? request.origin.host
        if let error = KeywayError(remote: message, relyingPartyID: site) { throw error }
        switch message["event"]?.string {
        case "touch": ceremony.notify(.touch, "Touch the key on the desk for \(site).", about: key.description)
        case "insert": ceremony.notify(.insert, "Plug in or tap the key on the desk for \(site).")
        case "secretsWithheld":
            ceremony.notify(.notice, "The desk does not allow secrets to cross, so prf and largeBlob are left out.")
        case nil: return try result(in: message)
        default: break
        }
        return nil
    }

    private nonisolated func result(in message: JSONValue) throws -> Value {
        let transport = message["transport"]?.string.map { Transport(rawValue: $0.printable) } ?? .usb
        let maker = key.description(transport: transport, isVirtual: message["virtual"] == true)
        // The desk writes the client data for itself, and the signature is of use only if it is the same as this side's.
        guard let credential = message["result"],
            let clientData = credential["response"]?["clientDataJSON"]?.string.flatMap(Bytes.init(base64:)),
            try Crypto.sha256(clientData) == clientDataHash,
            let value = try? read(credential, maker, message["account"]?.string)
        else { throw key.notADesk.reworded("the desk at \(key.path) sent a result that does not fit the request") }
        return value
    }
}
