import KeywayPhone

extension KeyAdvice: CommandLineAdvice {
    var hint: String {
        switch self {
        case .attachKey(let notes):
            (["plug one in (`keyway doctor` looks for faults), or test with --device virtual"] + notes).joined(
                separator: "; ")
        case .checkPath: "`keyway list` shows the keys"
        case .checkReader: "`keyway doctor` lists the readers"
        case .nameOneKey: "name one with --device; `keyway list` shows them"
        case .installUdevRule:
            "install the udev rule 70-keyway.rules (sudo make install-udev), join its group (sudo usermod -aG "
                + "plugdev $USER), log in again and replug the key; `keyway doctor` checks each step"
        case .addPolkitRule: "\(text); `keyway doctor` prints one"
        case .serveKey(let path): "start one: keyway virtual serve FILE --socket \(path.shellQuoted)"
        case .allowLonger: "plug it in again, or allow longer with --timeout"
        case .checkKey(let key): "plug it in again; `keyway doctor --self-test \(key.flag)` checks it"
        case .givePIN: "give it with --pin-file FILE or KEYWAY_PIN"
        case .typePIN: "type the PIN at a terminal once, with no PIN file or variable; the right one restores all tries"
        case .useOnly(let key): "a given PIN goes to one key only, so name that key: \(key.flag)"
        case .setPIN(let key): (key.virtualKeyHint(lacking: .pin) ?? "set one: keyway pin set") + " \(key.flag)"
        case .changePIN(let key): "change it: keyway pin change \(key.flag)"
        case .enrolFinger(let key):
            (key.virtualKeyHint(lacking: .fingerprint) ?? "enrol one: keyway fingerprints add") + " \(key.flag)"
        case .deleteCredential(let key):
            "delete one: keyway credentials list \(key.flag), then keyway credentials delete ID \(key.flag)"
        case .deleteFingerprint(let key): "delete one: keyway fingerprints delete ID \(key.flag)"
        case .resetToUnblock(let key), .resetToClear(let key): "\(text): keyway reset \(key.flag)"
        case .allowReplacing: "sign in with that passkey, register another key, or add --replace"
        case .nameAccount: "name one with --account"
        case .revealWithPIN(let keys):
            "\(text): " + keys.map { "\($0.flag) --pin-file FILE" }.joined(separator: ", or ")
        case .usePhone(let otherwise): "sign in with the phone that has it: --device phone; or \(otherwise.hint)"
        case .useVerifyingKey(let key): key.virtualKeyHint(lacking: .verification) ?? text
        case .useRegisteredKey, .nameTheCredential, .cannotReveal, .restartCardService: text
        }
    }
}

extension PhoneAdvice: CommandLineAdvice {
    var hint: String { "correct KEYWAY_TUNNEL_URL, or unset it to use the server that the phone names" }
}

extension AuthenticatorDescription {
    /// Names this key in a command to paste, which would otherwise go to whichever key is attached.
    fileprivate var flag: String { "--device \(device.shellQuoted)" }
}

extension InteractionEvent {
    /// The message, with any advice in it as the command line words it.
    var commandLineMessage: String {
        guard let parts, let advice = parts.advice as? any CommandLineAdvice else { return message }
        return "\(parts.statement); \(advice.hint.printable)"
    }
}
