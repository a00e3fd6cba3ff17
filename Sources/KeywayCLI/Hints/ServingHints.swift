import KeywayVirtual

extension ServingAdvice: CommandLineAdvice {
    var hint: String {
        switch self {
        case .checkControlPath: "give the path that `keyway virtual serve` was given as --control"
        case .allowUHID:
            "run as root, or run `sudo make install-uhid` and join the group keyway-uhid; "
                + "`keyway virtual run --hid` needs neither"
        }
    }
}

/// What a key lacks when a server demands user verification.
enum VirtualKeyLack {
    /// It can have a PIN, and none is set.
    case pin
    /// It has a fingerprint reader, and no finger is enrolled.
    case fingerprint
    /// Its profile has no way to verify a user.
    case verification
}

extension AuthenticatorDescription {
    /// The hint that names the option of `virtual run` which gives a key what it lacks; nil unless this key is virtual.
    func virtualKeyHint(lacking lack: VirtualKeyLack) -> String? {
        guard isVirtual || VirtualKeyState(device: device) != nil else { return nil }
        return switch lack {
        case .pin:
            "start the key with a PIN, as in `keyway virtual run --pin 1234 -- COMMAND`, or set one: keyway pin set"
        case .fingerprint:
            "start the key with a finger enrolled, as in `keyway virtual run --profile fingerprint -- COMMAND`, or "
                + "enrol one: keyway fingerprints add"
        case .verification:
            "use a key that can verify its user, as in `keyway virtual run --profile standard --pin 1234 -- COMMAND`"
        }
    }
}
