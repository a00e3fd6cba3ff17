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
    func setUpBinding(deviceName: String?) async throws {
        let (pin, claims) = (try await applicationPIN(for: "the bound key"), try claims())
        BindingModule.registerCallbacks { config in
            config.applicationId = self[BindingOption.applicationID]
            config.deviceName = deviceName ?? config.deviceName
            config.claims = claims
            config.account = self[.account]
            config.applicationPIN = pin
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
