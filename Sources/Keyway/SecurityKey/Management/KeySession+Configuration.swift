extension KeySession {
    /// Has the key verify the user for every request, whatever the server asks; or stop doing so.
    public func setAlwaysVerify(_ isOn: Bool) async throws {
        guard let current = try info.options["alwaysUv"], try info.has("authnrCfg") else {
            throw KeywayError.lacks("an always-UV setting", description)
        }
        guard current != isOn else { return }
        try await configuring { send in
            // Pico FIDO states alwaysUv for as long as its PIN keeps it locked, whatever the setting. So the state is
            // read again once the user is verified, and a toggle that does not show is undone by a second.
            try reload()
            guard try info.has("alwaysUv") != isOn else { return true }
            func toggle() throws -> Bool? { try send(.init(.toggleAlwaysUV)).map { $0.has("alwaysUv") == isOn } }
            do {
                return try toggle() != false || toggle() == true
            } catch CTAPStatus.operationDenied {
                throw KeywayError.lacks("a way to switch always-UV off", description)
            }
        }
    }

    /// Lets a registration that asks for it get an attestation that identifies this very key. Only a reset undoes it.
    public func enableEnterpriseAttestation() async throws {
        guard let isOn = try info.options["ep"] else { throw KeywayError.lacks("enterprise attestation", description) }
        if !isOn { try await configuring { try $0(.init(.enableEnterpriseAttestation))?.has("ep") != false } }
    }

    /// Raises the minimum PIN length. Only a reset lowers it, and a shorter PIN must then be changed before next use.
    public func setMinimumPINLength(_ length: Int) async throws { try await setPINPolicy(minimumLength: length) }

    /// Names the sites that may learn the minimum PIN length through the minPinLength extension, in place of any before.
    ///
    /// Some keys forget them when a later session sets the minimum or forces a PIN change, so name them again there.
    public func revealMinimumPINLength(to relyingPartyIDs: [String]) async throws {
        try await setPINPolicy(informing: relyingPartyIDs)
    }

    /// Makes the key refuse its PIN until it has been changed.
    public func forcePINChange() async throws { try await setPINPolicy(forcesChange: true) }

    /// Sends one setMinPINLength. Each carries the sites that were last named, since Pico FIDO and FIDO2Applet empty
    /// their list otherwise.
    package func setPINPolicy(minimumLength: Int? = nil, informing sites: [String]? = nil, forcesChange: Bool = false)
        async throws
    {
        let before = try info
        if forcesChange {
            guard before.has("setMinPINLength") else {
                throw KeywayError.lacks("a way to force a PIN change", description)
            }
            guard before.hasPIN else { throw KeywayError.pinNotSet(on: description) }
        }
        try checkMinimumPINLength(minimumLength ?? before.minimumPINLength)
        let ids = try sites?.map(DomainName.relyingPartyID) ?? informedSites
        var request = CTAP2.Config.Request(.setMinPINLength)
        request.parameters = .init {
            ($0.newMinPINLength, $0.minPinLengthRPIDs) = (minimumLength, ids)
            if forcesChange { $0.forceChangePin = true }
        }
        let tooMany = KeywayError(
            .invalidInput, "\(description) cannot take this list of rp ids",
            remedy: "name at least one, and fewer or shorter ones")
        // The authenticated message is within a few bytes of the request's size.
        guard ids != [], request.authenticatedMessage.count + 8 <= before.maxMessageSize else { throw tooMany }
        try await configuring { send in
            do {
                guard let after = try send(request) else { return true }
                return after.minimumPINLength >= minimumLength ?? 0 && (after.requiresPINChange || !forcesChange)
            } catch CTAPStatus.keyStoreFull where ids != nil, CTAPStatus.invalidParameter where ids != nil {
                throw tooMany
            }
        }
        informedSites = ids
    }

    package func checkMinimumPINLength(_ length: Int) throws {
        let info = try info
        guard info.has("setMinPINLength") else { throw KeywayError.lacks("a minimum PIN length setting", description) }
        guard length >= info.minimumPINLength, length <= info.maximumPINLength else {
            throw KeywayError(
                .invalidInput,
                "the minimum PIN length of \(description) can be from \(info.minimumPINLength) to "
                    + "\(info.maximumPINLength)",
                remedy: "only a reset lowers it")
        }
    }

    /// Runs `change` with the user verified if the key has a PIN or a finger, and fails if it returns false.
    ///
    /// `send` sends an authenticatorConfig request, and gives getInfo afterwards, or nil if the key has left by then.
    /// libfido2 is not used, because it cannot put two of setMinPINLength's parameters in one request.
    private func configuring(_ change: (_ send: (CTAP2.Config.Request) throws -> KeyInfo?) throws -> Bool) async throws
    {
        func run(_ verification: VerificationMethod) throws -> Bool {
            let device = try device
            let token = verification.isVerified ? try device.token(for: .config, verification) : nil
            return try change { request in
                var request = request
                try device.authenticate(&request, with: token)
                try device.channel.send(.config, request.cbor)
                return try reloadAfterChange()
            }
        }
        let wasMade = try await translatingStatus {
            try info.isProtected ? await managing(run) : changing { try run(.none) }
        }
        guard wasMade else { throw unchanged }
    }
}
