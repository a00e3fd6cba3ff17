extension KeySession {
    /// Wrong PINs left before the key blocks itself; nil if it has no PIN, or does not say.
    public func pinTriesLeft() throws -> Int? {
        do {
            return try info.hasPIN ? waitingForCard { try pinRetries()?.pinRetries } ?? nil : nil
        } catch {
            throw translated(error)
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
            throw PINRules.refusal(by: description, info: try info)
        }
        acceptedPIN = pin
        guard try reloadAfterChange()?.hasPIN != false else { throw unchanged }
    }
}
