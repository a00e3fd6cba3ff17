extension CommandHandler {
    /// A key takes a reset only this soon after it gets power, so that a program cannot pass one off as a sign-in.
    private static let resetWindow = Duration.seconds(10)

    /// CTAP 2.2, 6.6. Where the key wants a long touch, any touch counts as held for long enough, so no test waits.
    func reset() throws {
        let transport = power.isCard ? "nfc" : profile.enables("plat") ? "internal" : "usb"
        let allowed = profile.transportsForReset.map { $0.lowercased() }
        guard allowed.isEmpty || allowed.contains(transport) else { throw CTAPStatus.operationDenied }
        guard controls.now - power.since <= Self.resetWindow else { throw CTAPStatus.notAllowed }
        try collectPresence()
        try store.reset()
        session.reset()
    }
}
