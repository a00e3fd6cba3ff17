extension KeySession {
    /// Wrong PINs left before the key blocks itself; nil if it has no PIN, or does not say.
    public func pinTriesLeft() throws -> Int? { try info.hasPIN ? pinRetries()?[3]?.int : nil }

    /// Sets the first PIN of a key that has none.
    public func setPIN(_ pin: String) async throws {
        try checkReadyToSetPIN()
        try await replacingPIN(with: pin) { new in
            try resume()
            try device.setPIN(new, replacing: nil)
        }
    }

    /// Asks for the present PIN, and replaces it.
    public func changePIN(to pin: String) async throws {
        try checkReadyToChangePIN()
        try await replacingPIN(with: pin) { new in
            guard try await withPIN(toChangeIt: true, { try device.setPIN(new, replacing: $0) }) != nil else {
                throw missingPIN
            }
        }
    }

    package func checkReadyToSetPIN() throws {
        guard try info.supportsPIN else { throw KeywayError.lacks("support for a PIN", description) }
        guard try !info.hasPIN else {
            throw KeywayError(.invalidInput, "\(description) already has a PIN", remedy: "change it: keyway pin change")
        }
    }

    package func checkReadyToChangePIN() throws {
        guard try info.supportsPIN else { throw KeywayError.lacks("support for a PIN", description) }
        guard try info.hasPIN else { throw KeywayError.pinNotSet(on: description) }
    }

    private func replacingPIN(with pin: String, _ send: (Secret) async throws -> Void) async throws {
        try PINRules.check(new: pin, info: info)
        let new = Secret(pin.nfcBytes)
        try await explaining {
            do {
                try await send(new)
            } catch CTAPStatus.pinPolicyViolation {
                throw KeywayError(
                    .pinRejected, "\(description) refuses the new PIN: it is too simple, too short, or the old one",
                    remedy: "choose a longer and less regular one")
            }
            acceptedPIN = new
            try reload()
        }
    }

    /// Runs a management command with the user verified.
    func managing<Value>(_ operation: (Proof) throws -> Value) async throws -> Value {
        guard try info.isProtected else { throw KeywayError.pinNotSet(on: description) }
        return try await explaining {
            try resume()
            return try await verifying(VerificationPlan(managing: info), operation)
        }
    }
}
