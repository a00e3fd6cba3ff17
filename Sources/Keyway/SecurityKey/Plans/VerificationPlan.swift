/// Whether and how a key is to verify the user.
struct VerificationPlan: Equatable {
    /// `preferred` verifies if the PIN can be had, and `discouraged` only if the key turns out to insist.
    let need: Requirement
    /// Tried first.
    let usesFingerprint: Bool
    let usesPIN: Bool

    /// Throws if verification is required, by the server or by the key, and the key has no way to do it.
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
        if info.options["uv"] == false {
            throw KeywayError.lacks("an enrolled fingerprint", key, advice: .enrolFinger(key))
        }
        throw KeywayError.lacks(
            allowsPIN ? "user verification, which is required" : "a fingerprint reader", key,
            advice: .useVerifyingKey(key))
    }

    /// For managing a key. The PIN comes first there: it serves a whole listing, where a finger serves one site.
    init(managing info: KeyInfo) {
        need = .required
        usesPIN = info.hasPIN
        usesFingerprint = !info.hasPIN
    }
}
