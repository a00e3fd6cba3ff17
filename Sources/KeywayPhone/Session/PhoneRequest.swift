/// One of the two things that a phone can be asked, in CTAP's terms.
///
/// These do not go through libfido2, which offers one algorithm per request, lacks prf and probes before it asks,
/// while a phone takes a single request for each scan of the QR code.
protocol PhoneRequest: Sendable {
    associatedtype Outcome: Sendable

    var hint: Invitation.Hint { get }
    var rpID: String { get }
    func encoded(for phone: PhoneInfo) throws -> Bytes
    /// Converts the phone's reply to the ceremony's result; nil if the reply is malformed.
    func outcome(of reply: CBOR, from phone: PhoneInfo) -> Outcome?
}

extension PhoneRequest {
    /// Reads a reply that starts with its status byte.
    func read(_ reply: Bytes, from phone: PhoneInfo) throws -> Outcome {
        if let status = reply.first.map(CTAPStatus.init), status != .ok { throw refusal(status) }
        guard let map = CBOR(decoding: Bytes(reply.dropFirst())), let outcome = outcome(of: map, from: phone) else {
            throw KeywayError.phoneFault("the phone's answer is malformed")
        }
        return outcome
    }

    private func refusal(_ status: CTAPStatus) -> KeywayError {
        switch status {
        case .noCredentials, .invalidCredential:
            KeywayError(
                .noCredential, "the phone has no matching passkey for \(rpID)",
                remedy: "use the phone or the key that was registered")
        case .credentialExcluded:
            KeywayError(.alreadyRegistered, "the phone already has a passkey for this account at \(rpID)")
        case .operationDenied, .keepAliveCancel, .notAllowed:
            KeywayError(.declined, "the request was declined on the phone")
        case .userActionTimeout, .actionTimeout, .timeout:
            KeywayError(.timedOut, "the phone gave up waiting for a confirmation", remedy: KeywayError.scanAgain)
        case .unsupportedAlgorithm:
            KeywayError(
                .noSharedAlgorithm, "the phone has none of the algorithms that \(rpID) accepts",
                remedy: "have the server accept ES256")
        case .unsupportedOption, .invalidOption: .phoneLacks("do what \(rpID) asks for")
        case .keyStoreFull: KeywayError(.keyFull, "the phone has no room for another passkey")
        case .uvInvalid, .uvBlocked, .pinInvalid, .pinBlocked, .pinAuthInvalid, .pinRequired:
            KeywayError(.verificationFailed, "the phone could not verify the user", remedy: KeywayError.scanAgain)
        default: .phoneFault("the phone refused the request with CTAP status 0x\([status.rawValue].hex)")
        }
    }
}

extension KeywayError {
    static func phoneLacks(_ ability: String) -> KeywayError {
        KeywayError(.missingCapability, "the phone cannot \(ability)", remedy: "use a security key")
    }
}

extension PhoneInfo {
    /// CTAP's `uv` option: true, or left out.
    func verificationOption(_ requirement: Requirement) throws -> Bool? {
        guard verifiesUser || requirement != .required else {
            throw KeywayError(
                .missingCapability, "the phone cannot verify the user, which is required",
                remedy: "set up a screen lock on the phone")
        }
        return verifiesUser && requirement != .discouraged ? true : nil
    }
}

extension CTAP2.PRFValues {
    /// Inputs to prf, hashed as WebAuthn says.
    init(hashing inputs: PRFValues) throws {
        let salts = try inputs.salts()
        self.init(first: salts.first ?? [], second: salts.dropFirst().first)
    }

    /// The secrets in prf's output; nil unless each has 32 bytes.
    var secrets: PRFValues? {
        first.count == 32 && second?.count ?? 32 == 32 ? PRFValues(first: first.data, second: second?.data) : nil
    }
}
