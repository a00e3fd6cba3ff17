/// The other end of a command: whatever carries it to the key.
protocol Host {
    /// Tells the client what the key is doing.
    func report(_ progress: CTAPHID.Progress) throws

    /// Blocks until `descriptor` is readable, for at most `limit`, and meanwhile looks after the client.
    ///
    /// It may return early. It throws `keepAliveCancel` if the client cancels, or any error to drop the command.
    func wait(for descriptor: Int32, atMost limit: Duration, progress: CTAPHID.Progress) throws
}

/// The key at work on one command. Each command is an extension, and throws a ``CTAPStatus`` to refuse.
struct Firmware {
    /// How long a "get next" command may be in coming.
    private static let sequenceLimit = Duration.seconds(30)

    let store: Store
    let controls: Controls
    let session: Session
    let host: any Host
    /// Which plugging-in of the key the command arrived on.
    let insertion: Int
    /// As they were when the command arrived.
    let settings: Settings

    var profile: VirtualKey.Profile { store.profile }
    var power: Power { session.power }
    var hasPIN: Bool { settings.pinHash != nil }
    /// Whether the key can verify a user by itself.
    var canVerify: Bool { profile.hasFingerprintReader ? settings.fingerprintCount > 0 : profile.enables("uv") }
    var isProtected: Bool { hasPIN || canVerify }
    var allowsPINInCeremonies: Bool {
        profile.supports("clientPin") && !profile.enables("noMcGaPermissionsWithClientPin")
    }
    /// U2F cannot verify a user, so alwaysUv turns it off.
    var allowsU2F: Bool { profile.speaksU2F && !settings.alwaysUV }

    /// The status and then the CBOR that answer a CTAP2 request. It throws only where there is no answer to give.
    func answer(ctap2 request: Bytes) throws -> Bytes {
        do {
            return try [CTAPStatus.ok.rawValue] + (perform(request)?.encoded ?? [])
        } catch let status as CTAPStatus {
            return [status.rawValue]
        }
    }

    private func perform(_ request: Bytes) throws -> CBOR? {
        let sequence = session.sequence.flatMap { controls.now <= $0.expiry ? $0.next : nil }
        session.sequence = nil
        guard let code = request.first else { throw CTAPStatus.invalidLength }
        guard profile.speaksCTAP2, let command = CTAPCommand(rawValue: code) else { throw CTAPStatus.invalidCommand }
        try sufferFaults(before: command.name) { VirtualKey.LogEntry(ctap2: request, reply: nil).isSilent }
        guard implements(command) else { throw CTAPStatus.invalidCommand }
        guard request.count <= profile.maxMessageSize ?? .max else { throw CTAPStatus.requestTooLarge }
        func parameters() throws -> Parameters { try Parameters(decoding: Bytes(request.dropFirst())) }
        switch command {
        case .makeCredential: return try makeCredential(parameters())
        case .getAssertion: return try getAssertion(parameters())
        case .getNextAssertion: return try getNextAssertion(sequence)
        case .getInfo: return getInfo()
        case .clientPIN: return try clientPIN(parameters())
        case .bioEnrollment, .bioEnrollmentPreview: return try bioEnrollment(parameters())
        case .credentialManagement, .credentialManagementPreview:
            return try credentialManagement(parameters(), sequence)
        case .largeBlobs: return try largeBlobs(parameters())
        case .config: try config(parameters())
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

    func expectNext(_ sequence: Session.Sequence) { session.sequence = (sequence, controls.now + Self.sequenceLimit) }

    /// Acts out the faults that strike a command before the key looks at it.
    func sufferFaults(before command: String, isSilent: () -> Bool) throws {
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

extension KeywayError {
    static let unplugged = KeywayError(.keyRemoved, "the virtual key was removed", remedy: "plug it in and try again")
}
