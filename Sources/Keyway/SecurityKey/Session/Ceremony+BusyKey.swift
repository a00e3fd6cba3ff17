extension Ceremony {
    /// Runs `operation` again for as long as another program has the key: 6 s, or to the deadline if a person is there.
    ///
    /// A YubiKey is busy for 3 s after GnuPG or ykman has used another of its interfaces.
    func waitingWhileBusy<Value>(_ key: AuthenticatorDescription, waiter: Waiter, _ operation: () throws -> Value)
        throws -> Value
    {
        var busy: (error: KeywayError, since: ContinuousClock.Instant)?
        var hasSaidSo = false
        while true {
            do {
                if busy != nil { try waiter.pause(.milliseconds(50)) }
                return try operation()
            } catch let error as KeywayError where error.code == .timedOut {
                throw busy?.error ?? KeywayError.silent(key)
            } catch let error as KeywayError where error.code == .keyBusy {
                let since = busy?.since ?? .now
                busy = (error, since)
                guard isInteractive || .now < since + .seconds(6) else { throw error }
                guard !hasSaidSo, .now > since + .seconds(1) else { continue }
                hasSaidSo = true
                notify(.notice, "Waiting for \(key), which is in use by another program.", about: key)
            }
        }
    }
}
