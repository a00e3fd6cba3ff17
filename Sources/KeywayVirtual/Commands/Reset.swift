extension Firmware {
    /// A key takes a reset only this soon after it gets power, so that a program cannot pass one off as a sign-in.
    private static let resetWindow = Duration.seconds(10)

    /// CTAP 2.1, 6.6.
    func reset() throws {
        guard controls.now - power.since <= Self.resetWindow else { throw CTAPStatus.notAllowed }
        try collectPresence()
        try store.reset()
        session.forgetAllButPower()
    }
}
