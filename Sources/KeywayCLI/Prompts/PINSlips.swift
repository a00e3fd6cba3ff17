import Keyway
import KeywayVault

/// Likely slips in PINs that cannot be seen, such as a space at the end, for the command's error to mention.
struct PINSlips: Sendable {
    /// The slip in the PIN that a security key last refused.
    let inRefusedPIN = Locked<String?>(nil)
    /// The slip in the PIN that was last given for a binding or Okta key.
    let inApplicationPIN = Locked<String?>(nil)

    /// Throws if a new PIN has an unseen end, since nobody would type it so afterwards. It was read from `path`, or else
    /// from `variable`, where a space had to be quoted and so is meant.
    static func refuse(inNew pin: String, from path: String?, or variable: String? = nil) throws {
        if let path, let slip = pin.unseenEnd {
            throw KeywayError(
                .invalidInput, "the new PIN in \(Input.name(of: path)) \(slip), so nothing was changed",
                remedy: "remove it. Windows' `echo 1234 > FILE` writes the space before the >")
        }
        if let variable, pin.last?.isNewline == true {
            throw KeywayError(
                .invalidInput, "the new PIN in \(variable) ends in a line break, so nothing was changed",
                remedy: "remove it. In a .env file that was saved on Windows, each line ends in a carriage return")
        }
    }

    /// `failure`, with the slip that may have caused it.
    func added(to failure: KeywayError) -> KeywayError {
        let slip = failure.code == .wrongApplicationPIN ? inApplicationPIN.value : inRefusedPIN.value
        guard failure.code.category == .verification, let slip else { return failure }
        return failure.reworded("\(failure.message); the PIN that was given \(slip)")
    }
}
