/// The transport that carries a command to the key, through which the key reaches its client.
protocol Host {
    /// Ends a wait for the key's file while another process has it locked.
    var lockWaiter: Waiter { get }

    /// Sends the client a keep-alive.
    func report(_ progress: CTAPHID.Progress) throws

    /// Blocks until `descriptor` is readable, for at most `limit`, and meanwhile sends keep-alives.
    ///
    /// It may return early. It throws `keepAliveCancel` if the client cancels, or any error to drop the command.
    func wait(for descriptor: Int32, atMost limit: Duration, progress: CTAPHID.Progress) throws
}

/// Runs one command. Each command is an extension, and throws a ``CTAPStatus`` to refuse.
struct CommandHandler {
    /// How long the key keeps the results for a "get next" command.
    private static let sequenceLimit = Duration.seconds(30)

    let store: Store
    let controls: Controls
    let session: ClientSession
    let host: any Host
    /// Which plugging-in of the key the command arrived on.
    let insertion: Int
    /// The stored settings as they were when the command arrived.
    let settings: Settings

    var profile: VirtualKey.Profile { store.profile }
    var power: PowerCycle { session.power }
    var hasPIN: Bool { settings.pinHash != nil }
    var canVerify: Bool { settings.canVerify(profile) }
    var isProtected: Bool { settings.isProtected(profile) }
    var allowsPINInCeremonies: Bool {
        profile.supports("clientPin") && !profile.enables("noMcGaPermissionsWithClientPin")
    }
    /// U2F cannot verify a user, so alwaysUv turns it off.
    var allowsU2F: Bool { profile.speaksU2F && !settings.alwaysUV }

    /// The status and then the CBOR that answer a CTAP2 request. It throws only where there is no answer to give.
    func answer(ctap2 request: Bytes) throws -> Bytes {
        do {
            return try [CTAPStatus.ok.rawValue] + (dispatch(request) ?? [])
        } catch let status as CTAPStatus {
            return [status.rawValue]
        }
    }

    private func dispatch(_ request: Bytes) throws -> Bytes? {
        let sequence = session.sequence.flatMap { controls.now <= $0.expiry ? $0.next : nil }
        session.sequence = nil
        guard let code = request.first else { throw CTAPStatus.invalidLength }
        if code == Signal.command, profile.enables("plat") {
            try Signal.receive(Bytes(request.dropFirst()), in: store)
            return nil
        }
        guard profile.speaksCTAP2, let command = CTAPCommand(rawValue: code) else { throw CTAPStatus.invalidCommand }
        try applyInjectedFaults(before: command.name) { CTAP2.RequestSummary(request).isSilent }
        guard implements(command) else { throw CTAPStatus.invalidCommand }
        guard request.count <= profile.maxMessageSize ?? .max else { throw CTAPStatus.requestTooLarge }
        do {
            return try perform(command, parameters: Bytes(request.dropFirst()), continuing: sequence)
        } catch CTAPStatus.userActionTimeout {
            throw profile.touchTimeoutStatus
        }
    }

    private func perform(_ command: CTAPCommand, parameters: Bytes, continuing sequence: ClientSession.Sequence?) throws
        -> Bytes?
    {
        func request<Request: CTAPRequest>() throws -> Request {
            try Request(parameters: parameters, features: profile.extensions + profile.versions)
        }
        switch command {
        case .makeCredential: return try makeCredential(request()).cbor.encoded
        case .getAssertion: return try getAssertion(request()).cbor.encoded
        case .getNextAssertion: return try getNextAssertion(sequence).cbor.encoded
        case .getInfo: return try encodedInfo()
        case .clientPIN: return try clientPIN(request())?.cbor.encoded
        case .bioEnrollment, .bioEnrollmentPreview: return try bioEnrollment(request())?.cbor.encoded
        case .credentialManagement, .credentialManagementPreview:
            return try credentialManagement(request(), sequence)?.cbor.encoded
        case .largeBlobs: return try largeBlobs(request())?.cbor.encoded
        case .config: try config(request())
        case .reset: try reset()
        case .selection: try collectPresence(spendingTap: false)
        }
        return nil
    }

    private func implements(_ command: CTAPCommand) -> Bool {
        switch command {
        case .makeCredential, .getAssertion, .getNextAssertion, .getInfo, .reset: true
        case .clientPIN: !profile.pinProtocols.isEmpty
        case .bioEnrollment: profile.supports("bioEnroll")
        case .bioEnrollmentPreview: profile.supports("userVerificationMgmtPreview")
        case .credentialManagement: profile.enables("credMgmt")
        case .credentialManagementPreview: profile.enables("credentialMgmtPreview")
        case .largeBlobs: profile.enables("largeBlobs")
        case .config: profile.enables("authnrCfg")
        case .selection: profile.speaksCTAP21
        }
    }

    /// Keeps `sequence` for a "get next" command.
    func expectNext(_ sequence: ClientSession.Sequence) {
        session.sequence = (sequence, controls.now + Self.sequenceLimit)
    }

    /// Applies the injected errors, delays and unpluggings that are due, before the key reads the command.
    func applyInjectedFaults(before command: String, isSilent: () -> Bool) throws {
        while let effect = controls.takeInterruption(of: command, isSilent: isSilent) {
            switch effect {
            case .error(let status): throw CTAPStatus(status)
            case .delay(let duration): _ = try wait(atMost: duration, progress: .processing) { _ in Void?.none }
            case .unplug:
                controls.unplug()
                throw KeywayError.unplugged
            }
        }
    }
}

extension CommandHandler {
    init(store: Store, controls: Controls, session: ClientSession, host: any Host, insertion: Int) throws {
        let store = store.waiting(with: host.lockWaiter)
        self.init(
            store: store, controls: controls, session: session, host: host, insertion: insertion,
            settings: try store.settings())
    }
}

/// Unwraps a member that the request's subcommand needs, or throws `missingParameter`.
func required<Value>(_ member: Value?) throws -> Value {
    guard let member else { throw CTAPStatus.missingParameter }
    return member
}

extension KeywayError {
    static let unplugged = KeywayError(.keyRemoved, "the virtual key was removed", remedy: "plug it in and try again")
}
