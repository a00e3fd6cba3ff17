extension KeySession {
    /// Wrong PINs left before the key blocks itself; nil if it has no PIN, or does not say.
    public func pinTriesLeft() throws -> Int? {
        do {
            return try info.hasPIN ? waitingForCard { try pinRetries()?.pinRetries } ?? nil : nil
        } catch {
            throw translated(error)
        }
    }

    /// Asks for the PIN and has the key check it, which restores all tries. Nothing else changes.
    public func verifyPIN() async throws {
        guard try info.supportsPIN else { throw KeywayError.lacks("support for a PIN", description) }
        guard try info.hasPIN else { throw KeywayError.pinNotSet(on: description) }
        // A PIN is checked by asking for a token, with a permission that the key grants for a PIN.
        let signsWithPIN = try !info.has("noMcGaPermissionsWithClientPin")
        let other: CTAP2.ClientPIN.Permissions = try info.managesCredentials ? .credentialManagement : .bioEnrollment
        try await translatingStatus {
            let token = try await withPIN(isRepeatable: true) {
                try device.token(
                    for: signsWithPIN ? .getAssertion : other, rpID: signsWithPIN ? Self.throwaway.rpID : nil, .pin($0))
            }
            guard token != nil else { throw missingPIN }
        }
    }

    /// Sets the first PIN of a key that has none.
    public func setPIN(_ pin: String) async throws {
        try checkReadyToSetPIN()
        try await translatingStatus {
            try resume()
            try send(newPIN: pin, replacing: nil)
        }
    }

    /// Asks for the present PIN, and replaces it.
    public func changePIN(to pin: String) async throws {
        try PINRules.check(new: pin, info: info)
        try await changePIN { pin }
    }

    /// `newPIN` is called once, after the present PIN has been asked for, which is the order that people expect.
    package func changePIN(to newPIN: @Sendable () async throws -> String) async throws {
        guard try info.supportsPIN else { throw KeywayError.lacks("support for a PIN", description) }
        guard try info.hasPIN else { throw KeywayError.pinNotSet(on: description) }
        var chosen: String?
        try await translatingStatus {
            let isChanged: Void? = try await withPIN(
                isRepeatable: false, toChangeIt: true,
                beforeSending: { if chosen == nil { chosen = try await newPIN() } },
                send: { try send(newPIN: chosen ?? "", replacing: $0) })
            guard isChanged != nil else { throw missingPIN }
            acceptedPIN = chosen.map { Secret($0.nfcBytes) }
        }
    }

    package func checkReadyToSetPIN() throws {
        guard try info.supportsPIN else { throw KeywayError.lacks("support for a PIN", description) }
        guard try !info.hasPIN else {
            throw KeywayError(
                .invalidInput, "\(description) already has a PIN", remedy: .changePIN(description))
        }
    }

    private func send(newPIN text: String, replacing old: Secret?) throws {
        try PINRules.check(new: text, info: info)
        let pin = Secret(text.nfcBytes)
        do {
            try changing { try device.setPIN(pin, replacing: old) }
        } catch CTAPStatus.pinPolicyViolation {
            // The key checks the present PIN first, so another attempt need not ask for it.
            acceptedPIN = old
            throw PINRules.refusal(by: description, info: try info)
        }
        acceptedPIN = pin
        guard try reloadAfterChange()?.hasPIN != false else { throw unchanged }
    }
}
