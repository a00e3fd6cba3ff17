extension KeySession {
    func reportWrongPIN(_ reason: String?) -> KeywayError {
        let detail = reason.map { ": \($0)" } ?? ""
        ceremony.notify(.wrongPIN, "Wrong PIN\(detail).", about: description)
        return KeywayError(
            .wrongPIN, "wrong PIN for \(description)\(detail)",
            remedy: "check it before trying again: with no tries left, only a reset helps")
    }

    func askForPIN(afterWrongPIN: Bool) async throws -> String? {
        var request = PINRequest(
            authenticator: description, relyingPartyID: ceremony.relyingPartyID, triesLeft: lastPINTries,
            isRetry: wasPINGiven)
        request.followsWrongPIN = afterWrongPIN
        let answer = try await ceremony.ask { [request] in try await $0.pin(for: request) }
        if answer != nil { wasPINGiven = true }
        return answer
    }

    /// The tries left, if the key says. Throws if none is, so that no PIN is asked for in vain.
    @discardableResult
    func readUsablePINTries() throws -> Int? {
        let state = try pinRetries()
        (lastPINTries, advisesPowerCycle) = (state?.pinRetries, state?.powerCycleState == true)
        if state?.pinRetries == 0 { throw CTAPStatus.pinBlocked }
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
