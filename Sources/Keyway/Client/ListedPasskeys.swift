/// How much of an allow list is passkeys on a phone or another computer, as its transports say.
enum ListedPasskeys {
    case none, some, all

    init(_ allowed: [CredentialDescriptor]) {
        let passkeys = allowed.filter { $0.transports.contains(.internal) || $0.transports.contains(.hybrid) }
        let fitsNoKey =
            passkeys.count == allowed.count && Set(allowed.flatMap(\.transports)).isDisjoint(with: [.usb, .nfc])
        self = passkeys.isEmpty ? .none : fitsNoKey ? .all : .some
    }

    /// `error`, with a hint to use the phone if no key had the credential. When the list holds only passkeys, a key that
    /// lacks a PIN or a capability gets the hint too, since mending that key would not help.
    func suggestingPhone(in error: KeywayError) -> KeywayError {
        let notFound = self != .none && [.noCredential, .noKey].contains(error.code)
        let notAsked = self == .all && [.pinNotSet, .missingCapability].contains(error.code)
        guard notFound || notAsked, let remedy = error.fullRemedy else { return error }
        return error.reworded("\(error.message); the credential is \(whereabouts)", remedy: usePhone(or: remedy))
    }
}

extension Ceremony {
    /// Tells a person where the credential probably is, before they fetch a key or type its PIN in vain.
    func mentionPasskey() {
        guard expectsPasskey, isInteractive else { return }
        notify("The credential is \(whereabouts)", remedy: usePhone(or: .useRegisteredKey))
    }
}

private let whereabouts = "probably a passkey on a phone or another computer"

private func usePhone(or otherwise: Remedy) -> Remedy {
    let lead = "sign in with the phone that has it"
    return Remedy("\(lead); or \(otherwise.text)", hint: "\(lead): --device phone; or \(otherwise.hint)")
}
