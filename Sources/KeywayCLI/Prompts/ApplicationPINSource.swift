import KeywayVault

extension Invocation {
    /// Where the PIN of a binding or Okta key comes from: `--app-pin-file` or `KEYWAY_APP_PIN`, else `--askpass`. Nil
    /// for the terminal. `name` completes "Enter the PIN of …".
    func applicationPIN(for name: String) async throws -> ApplicationPIN? {
        let source = SecretOption.appPIN
        if let pin = try await secret(source) {
            slips.inApplicationPIN.withLock { $0 = pin.unseenEnd }
            return ApplicationPIN(tries: 1) { request in
                if request.isNew { try PINSlips.refuse(inNew: pin, from: self[source.option], or: source.variable) }
                return pin
            }
        }
        guard let askpass else { return nil }
        let answers = Locked<[String]>([])
        return ApplicationPIN { request in
            if request.isNew {
                if let pin = try await ApplicationPIN.choose(for: name, askpass.ask) { return pin }
                throw KeywayError(.invalidInput, "the two PINs differ", remedy: "try again; nothing was changed")
            }
            let pin = try await askpass.ask("\(request.isRetry ? "Wrong PIN. " : "")Enter the PIN of \(name): ")
            slips.inApplicationPIN.withLock { $0 = pin.unseenEnd }
            let refused = request.isRetry ? answers.value : []
            guard !refused.contains(pin) else {
                throw KeywayError(
                    .wrongApplicationPIN, "the PIN of \(name) is wrong, and the askpass program gave it again",
                    remedy: "check it and try again: wrong PINs never erase or lock this key")
            }
            answers.withLock { $0 = refused + [pin] }
            return pin
        }
    }
}
