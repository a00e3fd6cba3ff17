extension KeySession {
    private static let mostPINPrompts = 5

    /// Runs `request` with a touch alone. Nil if the key demands the user verified, and `plan` has a way to do that.
    func withoutVerification<Value>(_ plan: VerificationPlan, _ request: (Verification) throws -> Value) throws
        -> Value?
    {
        do {
            return try device.channel.renewingTap { try request(.none) }
        } catch CTAPStatus.pinRequired where plan.usesFingerprint || plan.usesPIN {
            return nil
        }
    }

    /// Runs `request` with the user verified as `plan` says: by finger, then by PIN, then, if that is only preferred
    /// and the PIN cannot be had, not at all.
    func verifying<Value>(_ plan: VerificationPlan, _ request: (Verification) throws -> Value) async throws -> Value {
        let channel = try device.channel
        func operation(_ verification: Verification) throws -> Value {
            try channel.renewingTap { try request(verification) }
        }
        var fingerFailure: CTAPStatus?
        if plan.usesFingerprint {
            do {
                return try withFingerprint(operation)
            } catch let status as CTAPStatus where Self.reasonsToTryThePIN.contains(status) {
                fingerFailure = status
            }
        }
        if plan.usesPIN, let value = try await withPIN(send: { try operation(.pin($0)) }) { return value }
        if let fingerFailure { throw fingerFailure }
        guard plan.need == .preferred, let value = try withoutVerification(plan, request) else { throw missingPIN }
        return value
    }

    var missingPIN: KeywayError {
        KeywayError(
            .pinRequired, "the PIN of \(description) is needed, and there is no terminal to ask on",
            remedy: "give it with --pin-file FILE or KEYWAY_PIN")
    }

    private static let reasonsToTryThePIN: Set<CTAPStatus> = [
        .uvInvalid, .uvBlocked, .pinRequired, .unauthorizedPermission, .pinAuthInvalid,
    ]

    func withFingerprint<Value>(_ operation: (Verification) throws -> Value) throws -> Value {
        for _ in try 0..<info.fingerprintAttempts {
            ceremony.notify(.fingerprint, "Put your finger on \(description)\(ceremony.forSite).", about: description)
            do {
                return try operation(.fingerprint)
            } catch CTAPStatus.uvInvalid {
                ceremony.notify(.wrongFingerprint, "The finger was not recognised.", about: description)
            }
        }
        throw CTAPStatus.uvInvalid
    }

    /// Asks for the PIN until `operation` accepts it. Nil if there is no way to ask.
    func withPIN<Value>(
        toChangeIt: Bool = false, beforeSending: () async throws -> Void = {}, send operation: (Secret) throws -> Value
    ) async throws -> Value? {
        if let acceptedPIN {
            try await beforeSending()
            return try operation(acceptedPIN)
        }
        let info = try info
        guard toChangeIt || !info.requiresPINChange else { throw KeywayError.pinChangeRequired(on: description) }
        var triesLeft = try usablePINTries()
        var rejection: KeywayError?
        for _ in 0..<Self.mostPINPrompts {
            guard let text = try await askForPIN(triesLeft: triesLeft, afterWrongPIN: rejection != nil) else { break }
            var reason = PINRules.whyImpossible(text, info: info)
            if reason == nil {
                try await beforeSending()
                try resume()
                let pin = Secret(text.nfcBytes)
                do {
                    let value = try retryingOnStaleToken { try operation(pin) }
                    acceptedPIN = pin
                    return value
                } catch let status as CTAPStatus where [.pinInvalid, .pinAuthBlocked, .pinBlocked].contains(status) {
                    guard status == .pinInvalid else {
                        ceremony.notify(.wrongPIN, "Wrong PIN.", about: description)
                        throw status
                    }
                }
                triesLeft = try usablePINTries()
                reason = triesLeft.map { "\($0) \($0 == 1 ? "try" : "tries") left" }
            }
            let detail = reason.map { ": \($0)" } ?? ""
            ceremony.notify(.wrongPIN, "Wrong PIN\(detail).", about: description)
            rejection = KeywayError(
                .wrongPIN, "wrong PIN for \(description)\(detail)",
                remedy: "check it before trying again: with no tries left, only a reset helps")
        }
        if let rejection { throw rejection }
        return nil
    }

    private func askForPIN(triesLeft: Int?, afterWrongPIN: Bool) async throws -> String? {
        var request = PINRequest(
            authenticator: description, relyingPartyID: ceremony.relyingPartyID, triesLeft: triesLeft,
            isRetry: wasPINGiven)
        request.followsWrongPIN = afterWrongPIN
        let answer = try await ceremony.ask { [request] in try await $0.pin(for: request) }
        if answer != nil { wasPINGiven = true }
        return answer
    }

    /// Another program's token replaces ours. The PIN was right, so a second go costs no try.
    private func retryingOnStaleToken<Value>(_ operation: () throws -> Value) throws -> Value {
        do {
            return try operation()
        } catch CTAPStatus.pinAuthInvalid, CTAPStatus.pinTokenExpired {
            return try operation()
        }
    }

    /// The tries left, if the key says. Throws if it would refuse any PIN, so that none is asked for in vain.
    private func usablePINTries() throws -> Int? {
        let state = try pinRetries()
        if state?.pinRetries == 0 { throw CTAPStatus.pinBlocked }
        if state?.powerCycleState == true { throw CTAPStatus.pinAuthBlocked }
        return state?.pinRetries
    }

    func pinRetries() throws -> CTAP2.ClientPIN.Response? {
        do {
            return try device.clientPIN(.getPINRetries)
        } catch let status as CTAPStatus {
            return status == .pinBlocked ? .init { $0.pinRetries = 0 } : nil
        }
    }
}

/// What CTAP allows a PIN to be: counted in NFC, its minimum in code points and its maximum in bytes.
package enum PINRules {
    private static let maximumBytes = 63

    package static func check(new pin: String, info: KeyInfo) throws {
        let bytes = pin.nfcBytes
        let rule: String
        if String(decoding: bytes, as: UTF8.self).unicodeScalars.count < info.minimumPINLength {
            rule = "is too short: this key needs at least \(info.minimumPINLength) characters"
        } else if bytes.count > maximumBytes {
            rule = "is too long: a PIN has at most \(maximumBytes) bytes of UTF-8"
        } else if bytes.contains(where: { $0 < 0x20 }) {
            rule = "holds a control character, which nobody could type"
        } else {
            return
        }
        throw KeywayError(.pinRejected, "the new PIN \(rule)", remedy: "choose another")
    }

    /// Why an entered PIN cannot be the key's, so that no try is spent on it. Other tools count the minimum in bytes,
    /// and a PIN that awaits a forced change may be shorter than today's minimum.
    static func whyImpossible(_ pin: String, info: KeyInfo) -> String? {
        let (bytes, minimum) = (pin.nfcBytes, info.requiresPINChange ? 4 : info.minimumPINLength)
        guard bytes.count < minimum || bytes.count > maximumBytes || bytes.contains(0) else { return nil }
        return "this key's has at least \(minimum) characters and at most \(maximumBytes) bytes, so no try was spent"
    }
}
