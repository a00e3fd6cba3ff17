import KeywayBinding
import KeywayVault

/// The options with which `journey login` and `journey answer` bind and sign.
enum BindingOption {
    static let applicationID = Option(
        "application-id", "ID",
        "For device binding: one of the node's Application IDs. By default, the one that the key was bound with, or "
            + "else keyway")
    static let claim = Option("claim", "NAME=VALUE", "A claim to add when signing with a bound key", isRepeatable: true)

    static let all = [applicationID, claim, SecretOption.appPIN.option]
}

extension Invocation {
    func addBinding(to answerer: inout StepAnswerer) async throws {
        let (pin, claims, deviceName) = (
            try await applicationPIN(for: "the bound key"), try claims(), answerer.deviceName
        )
        BindingModule.registerCallbacks { config in
            config.applicationId = self[BindingOption.applicationID]
            config.deviceName = deviceName ?? config.deviceName
            config.claims = claims
            config.account = self[.account]
            config.applicationPIN = pin
        }
        let run = { (callback: Callback) in
            await (callback as? DeviceBindingCallback)?.bind()
            await (callback as? DeviceSigningVerifierCallback)?.sign()
            if let failure = (callback as? BoundKeyCallback)?.failure { throw failure }
        }
        let remedy = { (callback: Callback) in
            (callback as? DeviceSigningVerifierCallback)?.remedyIfRefused ?? .checkApplicationID
        }
        for type in [DeviceBindingCallback.wireName, DeviceSigningVerifierCallback.wireName] {
            answerer.handlers[type] = StepAnswerer.Handler(remedyIfRefused: remedy, run: run)
        }
    }

    private func claims() throws -> [String: String] {
        var claims: [String: String] = [:]
        for text in all(BindingOption.claim) {
            guard let equals = text.firstIndex(of: "="), equals != text.startIndex else {
                throw usageError("--claim takes NAME=VALUE")
            }
            let name = String(text[..<equals])
            guard claims.updateValue(String(text[equals...].dropFirst()), forKey: name) == nil else {
                throw usageError("the claim \(name.quoted) is given twice")
            }
        }
        return claims
    }
}
