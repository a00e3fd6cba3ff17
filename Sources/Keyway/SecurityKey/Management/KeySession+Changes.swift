extension KeySession {
    /// Runs a management command with the user verified. If a card is lifted meanwhile, only a command that
    /// `onlyReads` is sent again, since a change may already have been made.
    func managing<Value>(onlyReads: Bool = false, _ operation: (VerificationMethod) throws -> Value) async throws
        -> Value
    {
        guard try info.isProtected else { throw KeywayError.pinNotSet(on: description) }
        return try await translatingStatus {
            try resume()
            return try await verifying(VerificationPlan(managing: info), isRepeatable: onlyReads) { verification in
                try onlyReads ? operation(verification) : changing { try operation(verification) }
            }
        }
    }

    /// Runs a command that changes the key. If its reply is lost or garbled, the error says that the outcome is unknown.
    func changing<Value>(_ operation: () throws -> Value) throws -> Value {
        try requireMarkedKey()
        do {
            return try operation()
        } catch let error as KeywayError where [.keyRemoved, .keyFault, .timedOut].contains(error.code) {
            throw error.reworded("\(error.message), so the change may or may not have been made")
        }
    }

    /// Reads getInfo again after a change that the key has confirmed. Nil if the key has now left; the change stands.
    @discardableResult
    func reloadAfterChange() throws -> KeyInfo? {
        do {
            try reload()
            return try info
        } catch let error as KeywayError where error.code == .keyRemoved {
            Trace.log("\(description.device): the key left after confirming the change")
            return nil
        } catch {
            throw translated(error)
        }
    }

    /// The error for a change that the key confirmed, and that getInfo does not show.
    var unchanged: KeywayError {
        KeywayError(
            .missingCapability, "\(description) accepted the change, but still states the old setting",
            remedy: "its firmware may not allow the change: look for an update")
    }
}
