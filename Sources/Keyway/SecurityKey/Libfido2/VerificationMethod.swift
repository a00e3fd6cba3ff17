internal import CFido2

/// How the user is verified for a request.
enum VerificationMethod: Sendable {
    case none
    case fingerprint
    case pin(Secret)
    /// Already done: the pinUvAuthToken that the key gave for a finger or the PIN.
    indirect case token(Secret, from: VerificationMethod)

    var isVerified: Bool { if case .none = self { false } else { true } }
    var uvOption: fido_opt_t { if case .fingerprint = self { FIDO_OPT_TRUE } else { FIDO_OPT_OMIT } }
    var token: Secret? { if case .token(let token, _) = self { token } else { nil } }

    /// Runs `request`, and if the key has ended the token, once more with the PIN or the finger that gave it.
    func renewedIfSpent<Value>(_ request: (VerificationMethod) throws -> Value) throws -> Value {
        do {
            return try request(self)
        } catch let status as CTAPStatus where status.meansSpentToken {
            guard case .token(_, let method) = self else { throw status }
            return try request(method)
        }
    }

    /// Whether the key checks the finger during the request itself, having no token to give for it.
    func isFingerOnRequest(_ info: KeyInfo) -> Bool { uvOption == FIDO_OPT_TRUE && !info.hasTokenPermissions }

    /// What to announce if the key waits during the request: nothing if it waits for a finger, which was asked for.
    func touchPrompt(_ info: KeyInfo) -> KeyChannel.Prompt? { isFingerOnRequest(info) ? nil : .confirm }
}
