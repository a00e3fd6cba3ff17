extension KeySession {
    func mentionThatPRFNeedsAPIN() throws {
        guard try info.extensions.contains("hmac-secret"), try !info.isProtected else { return }
        let remedy: Remedy = try info.supportsPIN ? .setPIN(description) : .lockKeyItself
        ceremony.notify("\(description) gives no prf result until it has a PIN", remedy: remedy, about: description)
    }

    /// Runs `request` with a touch alone. Nil if the key demands the user verified, and `plan` has a way to do that.
    func withoutVerification<Value>(_ plan: VerificationPlan, _ request: (VerificationMethod) throws -> Value) throws
        -> Value?
    {
        do {
            return try persisting { try request(.none) }
        } catch let status as CTAPStatus where plan.usesFingerprint || plan.usesPIN {
            guard try info.demandsVerification(with: status) else { throw status }
            return nil
        }
    }

    /// Runs `request` with the key's built-in verification. A key may state that and refuse the `uv` option, as a Trezor
    /// with no PIN does. From then on it counts as not set up, and the error has the fact `refusedVerification`.
    func verifyingOnKey<Value>(_ request: (VerificationMethod) throws -> Value) throws -> Value {
        do {
            return try withFingerprint(request)
        } catch let status as CTAPStatus where [.unsupportedOption, .invalidOption].contains(status) {
            guard try !info.hasTokenPermissions else { throw status }
            var reply = try info.reply
            reply.options?["uv"] = false
            try load(KeyInfo(reply), on: device.channel)
            throw KeywayError(
                .missingCapability, "\(description) refuses to verify the user", remedy: .lockKeyItself,
                fact: .refusedVerification)
        }
    }

    /// Runs `request` with the user verified as `plan` says: by finger, then by PIN, then, if that is only preferred
    /// and the PIN cannot be had, not at all. A request that `isRepeatable` is sent again to a card that was lifted.
    func verifying<Value>(
        _ plan: VerificationPlan, isRepeatable: Bool = true, _ request: (VerificationMethod) throws -> Value
    ) async throws -> Value {
        var fingerFailure: CTAPStatus?
        if plan.usesFingerprint {
            do {
                return try verifyingOnKey(request)
            } catch let status as CTAPStatus where Self.reasonsToTryThePIN.contains(status) {
                fingerFailure = status
            }
        }
        if plan.usesPIN {
            let value = try await withPIN(
                isRepeatable: isRepeatable, send: { pin in try persisting { try request(.pin(pin)) } })
            if let value { return value }
        }
        if let fingerFailure { throw fingerFailure }
        guard plan.usesFingerprint || plan.usesPIN else { return try persisting { try request(.none) } }
        guard plan.need == .preferred, let value = try withoutVerification(plan, request) else { throw missingPIN }
        if wasPINGiven { ceremony.notify(.notice, "The user was not verified: \(Self.spentPIN).", about: description) }
        return value
    }

    var missingPIN: KeywayError {
        let reason = wasPINGiven ? Self.spentPIN : "there is no terminal to ask on"
        let advice = advisesPowerCycle ? "; after three wrong PINs in a row, it may have to be plugged in again" : ""
        return KeywayError(
            .pinRequired, "the PIN of \(description) is needed, and \(reason)\(advice)",
            remedy: wasPINGiven
                ? Remedy(
                    "try again with this key alone",
                    hint: "a given PIN goes to one key only, so name that key: \(description.flag)")
                : Remedy(
                    "run the program where it can ask for the PIN, or give it the PIN beforehand",
                    hint: "give it with --pin-file FILE or KEYWAY_PIN"))
    }

    private static let spentPIN =
        "the given PIN was already used for another key, or for this one before it was removed"

    private static let reasonsToTryThePIN: Set<CTAPStatus> = [
        .uvInvalid, .uvBlocked, .pinRequired, .unauthorizedPermission, .pinAuthInvalid,
    ]

    func askForVerification() throws {
        let keyForSite = "\(description)\(ceremony.forSite)"
        guard try info.hasFingerprintReader else {
            return ceremony.notify(.touch, "Confirm on \(keyForSite), and unlock it if it asks.", about: description)
        }
        ceremony.notify(.fingerprint, "Put your finger on \(keyForSite).", about: description)
    }
}
