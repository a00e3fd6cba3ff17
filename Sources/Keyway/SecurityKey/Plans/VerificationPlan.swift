/// Whether and how a key is to verify the user.
struct VerificationPlan: Equatable {
    /// `preferred` verifies if the PIN can be had, and `discouraged` only if the key turns out to insist.
    let need: Requirement
    /// Whether the key's built-in verification is used. It is tried before the PIN.
    let usesFingerprint: Bool
    let usesPIN: Bool

    /// Decides how the user is to be verified. Throws if verification is required, by the server or by the key, and the
    /// key has no way to do it.
    init(_ wanted: Requirement, info: KeyInfo, key: AuthenticatorDescription, allowsPIN: Bool) throws {
        usesFingerprint = info.hasBuiltInVerification
        usesPIN = allowsPIN && info.hasPIN && !info.has("noMcGaPermissionsWithClientPin")
        let isRequired = wanted == .required || info.has("alwaysUv")
        guard !usesFingerprint, !usesPIN else {
            need = isRequired ? .required : wanted
            return
        }
        need = .discouraged
        guard isRequired else { return }
        if allowsPIN, info.supportsPIN, !info.hasPIN { throw KeywayError.pinNotSet(on: key) }
        if info.options["uv"] == false, info.hasFingerprintReader || info.has("noMcGaPermissionsWithClientPin") {
            throw KeywayError.lacks("an enrolled fingerprint", key, remedy: .enrolFinger(key))
        }
        throw KeywayError.lacks(
            allowsPIN ? "user verification, which is required" : "a fingerprint reader", key,
            remedy: allowsPIN && info.options["uv"] == false ? .lockKeyItself : .useVerifyingKey(key))
    }

    static let nobody = VerificationPlan(need: .discouraged, usesFingerprint: false, usesPIN: false)

    /// The PIN that was given beforehand, where the options ask for no verification and so no finger is asked for.
    static let storedPIN = VerificationPlan(need: .preferred, usesFingerprint: false, usesPIN: true)

    private init(need: Requirement, usesFingerprint: Bool, usesPIN: Bool) {
        (self.need, self.usesFingerprint, self.usesPIN) = (need, usesFingerprint, usesPIN)
    }

    /// For managing a key. The PIN is used if there is one, since it is asked for once and a finger for each command.
    init(managing info: KeyInfo) {
        need = .required
        usesPIN = info.hasPIN
        usesFingerprint = !info.hasPIN
    }
}
