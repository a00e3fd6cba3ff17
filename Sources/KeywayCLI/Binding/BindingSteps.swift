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
        let (pin, claims, deviceName) = (try await secret(.appPIN), try claims(), answerer.deviceName)
        BindingModule.registerCallbacks { config in
            config.applicationId = self[BindingOption.applicationID]
            config.deviceName = deviceName ?? config.deviceName
            config.claims = claims
            config.holdsReplacement = true
            config.account = self[.account]
            config.applicationPIN = pin.map(ApplicationPIN.fixed)
        }
        let run = { (callback: Callback) in
            await (callback as? DeviceBindingCallback)?.bind()
            await (callback as? DeviceSigningVerifierCallback)?.sign()
            if let failure = (callback as? BoundKeyCallback)?.failure { throw failure }
        }
        // The server gives no reason for refusing a JWS, and this is the usual one.
        let hint =
            "if the server refused the bound key, check that --application-id is among the node's Application IDs"
        for type in [DeviceBindingCallback.wireName, DeviceSigningVerifierCallback.wireName] {
            answerer.ceremonies[type] = StepAnswerer.Ceremony(remedyIfRefused: hint, run: run) {
                try await ($0 as? DeviceBindingCallback)?.replaceFormerKey()
            }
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
