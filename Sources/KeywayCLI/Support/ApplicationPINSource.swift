import KeywayVault

extension Invocation {
    /// Where the PIN of a binding or Okta key comes from: `--app-pin-file` or `KEYWAY_APP_PIN`, else `--askpass`. Nil
    /// for the terminal. `name` completes "Enter the PIN of …".
    func applicationPIN(for name: String) async throws -> ApplicationPIN? {
        if let pin = try await secret(.appPIN) { return .fixed(pin) }
        guard let askpass else { return nil }
        return ApplicationPIN { request in
            guard request.isNew else {
                return try await askpass.ask("\(request.isRetry ? "Wrong PIN. " : "")Enter the PIN of \(name): ")
            }
            let pin = try await askpass.ask("Choose a PIN for \(name): ")
            guard try await pin == askpass.ask("Enter it again: ") else {
                throw KeywayError(.invalidInput, "the two PINs differ", remedy: "try again; nothing was changed")
            }
            return pin
        }
    }
}
