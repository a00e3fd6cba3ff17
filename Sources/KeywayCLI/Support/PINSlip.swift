import Keyway
import KeywayVault

/// A likely slip in a PIN that cannot be seen, such as a space at its end, for the command's error to mention.
enum PINSlip {
    /// The slip in the PIN that a security key last refused.
    static let inRefusedPIN = Locked<String?>(nil)
    /// The slip in the PIN that was last given for a binding or Okta key.
    static let inApplicationPIN = Locked<String?>(nil)

    /// Words that complete "the PIN …", or nil if it looks right.
    static func find(in pin: String) -> String? {
        switch (pin.first, pin.last) {
        case (_, let last?) where last.isNewline: "ends in a line break"
        case (_, let last?) where last.isWhitespace: "ends in a space"
        case (let first?, _) where first.isWhitespace: "starts with a space"
        default: nil
        }
    }

    /// `failure`, with the slip that may have caused it.
    static func added(to failure: KeywayError) -> KeywayError {
        let slip = failure.code == .wrongApplicationPIN ? inApplicationPIN.value : inRefusedPIN.value
        guard failure.code.category == .verification, let slip else { return failure }
        return failure.reworded("\(failure.message); the PIN that was given \(slip)")
    }
}
