/// Remedies for trouble with a key, which a front end can make exact. `text` suits the user of any program.
package enum KeyAdvice: Advice, Equatable {
    /// `notes` are what each source had to add.
    case attachKey(notes: [String])
    case checkPath, checkReader, nameOneKey, installUdevRule, addPolkitRule, restartCardService
    case serveKey(path: String)
    case allowLonger
    case checkKey(AuthenticatorDescription)
    case givePIN, typePIN
    /// A given PIN goes to one key, and went to another.
    case useOnly(AuthenticatorDescription)
    case setPIN(AuthenticatorDescription)
    case changePIN(AuthenticatorDescription)
    case enrolFinger(AuthenticatorDescription)
    case useVerifyingKey(AuthenticatorDescription)
    case deleteCredential(AuthenticatorDescription)
    case deleteFingerprint(AuthenticatorDescription)
    case resetToUnblock(AuthenticatorDescription)
    case resetToClear(AuthenticatorDescription)
    case useRegisteredKey, nameTheCredential, nameAccount, allowReplacing
    /// Each of these keys may hide the credential.
    case revealWithPIN([AuthenticatorDescription])
    /// The key may hide the credential, and its PIN cannot be tried.
    case cannotReveal(cause: String)
    /// The credential is probably a passkey elsewhere. If it is not, the other advice holds.
    indirect case usePhone(otherwise: KeyAdvice)

    package var text: String {
        switch self {
        case .attachKey(let notes): (["plug one in"] + notes).joined(separator: "; ")
        case .checkPath: "check the path, which changes when a key is plugged in again"
        case .checkReader: "check the reader's name, and that the key lies on it"
        case .nameOneKey: "leave only one attached"
        case .installUdevRule:
            "install the udev rule 70-keyway.rules, join its group (sudo usermod -aG plugdev $USER), "
                + "log in again and replug the key"
        case .addPolkitRule: "add a polkit rule that grants org.debian.pcsc-lite.access_pcsc and access_card"
        case .restartCardService: "sudo systemctl restart pcscd"
        case .serveKey: "start the program that serves it"
        case .allowLonger: "plug it in again, or allow more time"
        case .checkKey: "plug it in again"
        case .givePIN: "run the program where it can ask for the PIN, or give it the PIN beforehand"
        case .typePIN: "type the PIN at a prompt once; the right one restores all tries"
        case .useOnly: "try again with this key alone"
        case .setPIN: "set a PIN on the key"
        case .changePIN: "change the key's PIN"
        case .enrolFinger: "enrol a finger on the key"
        case .useVerifyingKey: "use another key"
        case .deleteCredential: "delete a credential from the key"
        case .deleteFingerprint: "delete a fingerprint from the key"
        case .resetToUnblock: "only a reset helps, and it erases all credentials on the key"
        case .resetToClear: "only a reset, which erases all credentials, can clear this key"
        case .useRegisteredKey: "use the key that was registered there, or register this one"
        case .nameTheCredential:
            "with no allow list, only a discoverable credential is found: name the credential, or register one"
        case .allowReplacing: "sign in with that passkey, register another key, or agree to replace it"
        case .nameAccount: "choose one of them"
        case .revealWithPIN:
            "use the key that was registered there; or, since a key can hide a credential until its PIN is given, "
                + "try it alone, with its PIN"
        case .cannotReveal(let cause):
            "use the key that was registered there; this one may hide a credential until its PIN is given, but \(cause)"
        case .usePhone(let otherwise): "sign in with the phone that has it; or \(otherwise.text)"
        }
    }
}
