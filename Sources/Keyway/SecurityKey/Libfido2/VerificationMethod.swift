internal import CFido2

/// How the user is verified for a request.
enum VerificationMethod {
    case none
    case fingerprint
    case pin(Secret)
    /// Already done: the pinUvAuthParam that libfido2 made for this client data hash.
    case authorization(Bytes)

    var isVerified: Bool { if case .none = self { false } else { true } }
    var uvOption: fido_opt_t { if case .fingerprint = self { FIDO_OPT_TRUE } else { FIDO_OPT_OMIT } }
    var authorization: Bytes? { if case .authorization(let parameter) = self { parameter } else { nil } }

    /// Whether the key checks the finger during the request itself, having no token to give for it.
    func isFingerOnRequest(_ info: KeyInfo) -> Bool { uvOption == FIDO_OPT_TRUE && !info.hasTokenPermissions }

    /// What to announce if the key waits during the request: nothing if it waits for a finger, which was asked for.
    func touchPrompt(_ info: KeyInfo) -> KeyChannel.Prompt? { isFingerOnRequest(info) ? nil : .confirm }
}

extension CTAP2.GetAssertion.Request {
    /// Adds the pinUvAuthParam, if `verification` is one.
    mutating func authorize(_ verification: VerificationMethod, _ info: KeyInfo) {
        if let parameter = verification.authorization {
            (pinUvAuthParam, pinUvAuthProtocol) = (parameter, info.pinProtocol)
        }
    }
}
