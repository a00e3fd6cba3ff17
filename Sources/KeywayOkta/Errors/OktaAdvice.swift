/// The remedies of this module that a front end may word differently.
package enum OktaAdvice: Advice {
    /// The org no longer has the enrollment with this id.
    case enrollAgain(String?)
    /// The enrollment's user is gone.
    case removeEnrollment(String?)
    /// The org does not know the enrollment's address.
    case removeIfDeleted(String?)
    /// The org has no such enrollment for the token's user.
    case checkTokenUser(String?)
    /// The stored record of the enrollment cannot be read.
    case removeDamaged(String)
    case enrollWithVerification
    case addVerificationKey
    /// There is no room for a further user-verification key.
    case settleKeys
    case useFingerprint
    case enableCIBA
    case allowCIBA
    case signInByRedirect

    package var text: String {
        sentence { _ in "remove it from this machine" }
    }

    /// The remedy, with `removal` saying how to remove the enrollment that has a given id.
    package func sentence(removal: (String?) -> String) -> String {
        switch self {
        case .enrollAgain(let id): "\(removal(id)), then enroll again"
        case .removeEnrollment(let id): "the enrollment is of no more use: \(removal(id))"
        case .removeIfDeleted(let id): "if the enrollment was deleted, \(removal(id))"
        case .checkTokenUser(let id):
            "check that the token is the enrolled user's; if the enrollment is gone, \(removal(id))"
        case .removeDamaged(let id): "restore the data folder from a backup, or \(removal(id)) and enroll again"
        case .enrollWithVerification: "enroll with user verification, and keep it switched on"
        case .addVerificationKey: "switch user verification on for the enrollment"
        case .settleKeys: "first approve a challenge with user verification, or switch that off"
        case .useFingerprint: "protect the key with a security key's fingerprint reader"
        case .enableCIBA: "switch CIBA on for the enrollment"
        case .allowCIBA: "to take them, ask an admin to allow CIBA"
        case .signInByRedirect: "ask an admin to allow the grant (Device Authorization), or sign in through a redirect"
        }
    }
}
