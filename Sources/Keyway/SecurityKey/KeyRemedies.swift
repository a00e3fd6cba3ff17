import Glibc

extension Remedy {
    static let checkPath = Remedy(
        "check the path, which changes when a key is plugged in again",
        hint: "`keyway list` shows the keys")
    static let nameOneKey = Remedy(
        "leave only one attached", hint: "name one with --device; `keyway list` shows them")
    static let useRegisteredKey = Remedy("use the key that was registered there, or register this one")

    /// For a key that takes no PIN from a client, and has no fingerprint reader.
    static let lockKeyItself = Remedy("set a PIN or another lock on the key itself, or use another key")

    static func checkKey(_ key: AuthenticatorDescription) -> Remedy {
        Remedy("plug it in again", adding: "; `keyway doctor --self-test \(key.flag)` checks it")
    }

    static func setPIN(_ key: AuthenticatorDescription) -> Remedy {
        let start = "start the key with a PIN, as in `keyway virtual run --pin 1234 -- COMMAND`, or "
        return Remedy(
            "set a PIN on the key", hint: (key.isKeyways ? start : "") + "set one: keyway pin set \(key.flag)")
    }

    static func changePIN(_ key: AuthenticatorDescription) -> Remedy {
        Remedy("change the key's PIN", hint: "change it: keyway pin change \(key.flag)")
    }

    static func enrolFinger(_ key: AuthenticatorDescription) -> Remedy {
        let start =
            "start the key with a finger enrolled, as in `keyway virtual run --profile fingerprint -- COMMAND`, or "
        return Remedy(
            "enrol a finger on the key",
            hint: (key.isKeyways ? start : "") + "enrol one: keyway fingerprints add \(key.flag)")
    }

    static func useVerifyingKey(_ key: AuthenticatorDescription) -> Remedy {
        let start =
            "use a key that can verify its user, as in `keyway virtual run --profile standard --pin 1234 -- COMMAND`"
        return Remedy("use another key", hint: key.isKeyways ? start : nil)
    }

    static func deleteCredential(_ key: AuthenticatorDescription) -> Remedy {
        Remedy(
            "delete a credential from the key",
            hint: "delete one: keyway credentials list \(key.flag), then keyway credentials delete ID \(key.flag)")
    }

    static func resetToClear(_ key: AuthenticatorDescription) -> Remedy {
        Remedy("only a reset, which erases all credentials, can clear this key", adding: ": keyway reset \(key.flag)")
    }

    /// For keys that may hide the credential, by their device names.
    static func revealWithPIN(_ devices: [String]) -> Remedy {
        Remedy(
            "use the key that was registered there; or, since a key can hide a credential until its PIN is given, "
                + "try it alone, with its PIN",
            adding: ": " + devices.map { "--device \($0.shellQuoted) --pin-file FILE" }.joined(separator: ", or "))
    }
}

extension AuthenticatorDescription {
    /// Names this key in a command to paste, which would otherwise go to whichever key is attached.
    var flag: String { "--device \(device.shellQuoted)" }

    /// Whether this is the virtual key. One that speaks only U2F has no AAGUID, but has a state socket when it is served.
    fileprivate var isKeyways: Bool {
        guard !isVirtual, case .socket(let path) = DeviceName(device) else { return isVirtual }
        return access(DeviceName.statePath(beside: path), F_OK) == 0
    }
}
