import Glibc

extension AuthenticatorSource {
    /// The keys of another machine, whose ``RemoteKeyServer`` or `keyway serve` answers on the Unix socket at `path`.
    ///
    /// They register and sign in, and cannot be managed. That machine asks for PINs and accounts.
    public static func remote(path: String) -> AuthenticatorSource {
        let key = RemoteKey(path: path)
        // The key is always listed, since only connecting tells whether a desk is there. If none is, the attempt fails
        // as `noKey`, and the selection tries again at each poll or uses the fallback.
        var source = AuthenticatorSource(scan: { [key] }, changes: { .polling(every: .milliseconds(250)) })
        source.absence = key.absence
        return source
    }
}

/// A desk's keys, as one authenticator that runs whole ceremonies.
package struct RemoteKey: Authenticator {
    /// How long a desk may take to greet. A virtual key's socket, given by mistake, never does.
    private static let greetingLimit = Duration.seconds(10)

    package let path: String
    /// The deadline of the last ceremony that was told that no desk answers. It stands for that ceremony.
    private let lastTold = Locked<ContinuousClock.Instant?>(nil)

    package init(path: String) { self.path = path }

    package var description: AuthenticatorDescription { description(transport: .usb, isVirtual: false) }

    var absence: KeywayError {
        KeywayError(
            .noKey, "no security key is served at \(path): the desk is not connected, or has no key attached",
            remedy: .serveOnDesk(path: path))
    }

    package func attempt(_ request: CreationRequest, in ceremony: Ceremony) -> any Attempt<CreationResult> {
        var options = request.options
        options.relyingParty.id = request.rpID
        return RemoteAttempt(on: self, .register(options), for: request, in: ceremony) { json, key, _ in
            let response = try RegistrationResponse(json: json.json())
            guard let attestation = AttestationObject(response.attestationObject) else { return nil }
            var result = CreationResult(attestation: attestation, authenticator: key, transports: response.transports)
            result.attachment = response.authenticatorAttachment ?? result.attachment
            result.extensions = response.extensions
            return result
        }
    }

    package func attempt(_ request: AssertionRequest, in ceremony: Ceremony) -> any Attempt<AssertionResult> {
        var options = request.options
        options.relyingPartyID = request.rpID
        return RemoteAttempt(on: self, .assert(options), for: request, in: ceremony) { json, key, name in
            let response = try AuthenticationResponse(json: json.json())
            let reply = CTAP2.GetAssertion.Response {
                ($0.authenticatorData, $0.signature) = (response.authenticatorData.octets, response.signature.octets)
            }
            guard var result = AssertionResult(reply, sentIDs: [response.id.octets], authenticator: key) else {
                return nil
            }
            result.account = response.userHandle.map { Account(id: $0, name: name ?? "") }
            result.attachment = response.authenticatorAttachment ?? result.attachment
            result.extensions = response.extensions
            return result
        }
    }

    func description(transport: Transport, isVirtual: Bool) -> AuthenticatorDescription {
        AuthenticatorDescription(
            device: "remote:" + path, name: "the key on the desk", transport: transport, isVirtual: isVirtual)
    }

    /// Throws unless a desk answers. It asks nothing of the desk's keys.
    package func checkDesk() async throws { try await connect(by: .now + Self.greetingLimit * 2).close() }

    /// Says once in a ceremony that it waits for the desk. "Plug in your key" alone would mislead.
    func explainWait(in ceremony: Ceremony) {
        let isNew = lastTold.withLock { last in
            defer { last = ceremony.deadline }
            return last != ceremony.deadline
        }
        guard isNew else { return }
        ceremony.interaction.notify(
            InteractionEvent(
                notice: "No desk answers at \(path)", remedy: .serveOnDesk(path: path),
                relyingPartyID: ceremony.relyingPartyID, authenticator: nil))
    }

    /// Connects, and reads the desk's greeting.
    func connect(by deadline: ContinuousClock.Instant) async throws -> MessageSocket {
        let limit = ContinuousClock.now + Self.greetingLimit
        return try await WorkerThread.run(deadline: min(limit, deadline)) { waiter in
            // Something took the connection, so this must not read as an absent desk, for which the fallback serves.
            try replacingTimeout(with: limit < deadline ? notADesk : busy) { try connect(waiter: waiter) }
        }
    }

    private func connect(waiter: Waiter) throws -> MessageSocket {
        do {
            let connection = MessageSocket(socket: try Descriptor.unixSocket(at: path, Glibc.connect))
            let greeting = try connection.receive(waiter: waiter)
            guard greeting["keyway"] == "remote" else { throw notADesk }
            guard greeting["version"]?.int == MessageSocket.version else {
                throw KeywayError(
                    .remoteMismatch, "the desk at \(path) speaks another version of the protocol",
                    remedy: "install the same release of Keyway on both machines")
            }
            return connection
        } catch let error as Errno {
            switch error.code {
            case ENOENT, ENOTDIR, ECONNREFUSED, ECONNRESET: throw absence
            case EAGAIN: throw busy
            case EACCES:
                throw KeywayError(
                    .noPermission, "no permission to connect to \(path)", remedy: "run as the socket's owner")
            case ENAMETOOLONG: throw KeywayError(.invalidInput, "the socket path \(path) is longer than 107 bytes")
            default: throw KeywayError(.system, "cannot connect to \(path): \(error)")
            }
        } catch is MessageSocket.Closed {
            // sshd accepts on a forwarded socket, and closes the connection if nothing serves the other end.
            throw absence
        } catch let error as KeywayError where error.code.category == .input {
            throw notADesk
        }
    }

    private var busy: KeywayError {
        KeywayError(
            .keyBusy, "the desk at \(path) is busy, or has stopped", remedy: "check that it is running, and try again")
    }

    var notADesk: KeywayError {
        KeywayError(
            .remoteMismatch, "what answers at \(path) is not a desk that serves its keys",
            remedy: .serveOnDesk(path: path))
    }
}
