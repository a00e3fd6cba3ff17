/// What CTAP allows a PIN to be: counted in NFC, its minimum in code points and its maximum in bytes.
package enum PINRules {
    private static let maximumBytes = 63

    package static func check(new pin: String, info: KeyInfo) throws {
        let bytes = pin.nfcBytes
        let length = String(decoding: bytes, as: UTF8.self).unicodeScalars.count
        let rule: String
        if length < info.minimumPINLength {
            rule = "is too short: this key needs at least \(info.minimumPINLength) characters"
        } else if bytes.count > maximumBytes {
            rule = "is too long: a PIN has at most \(maximumBytes) bytes of UTF-8"
        } else if length > info.maximumPINLength {
            rule = "is too long: this key takes at most \(info.maximumPINLength) characters"
        } else if bytes.contains(where: { $0 < 0x20 }) {
            rule = "holds a control character, which nobody could type"
        } else {
            return
        }
        throw KeywayError(.pinRejected, "the new PIN \(rule)", remedy: "choose another")
    }

    /// The key's refusal of a new PIN that keeps the rules on length.
    static func refusal(by key: AuthenticatorDescription, info: KeyInfo) -> KeywayError {
        guard info.reply.pinComplexityPolicy == true else {
            return KeywayError(
                .pinRejected, "\(key) refuses the new PIN: it is too simple, too short, or the old one",
                remedy: "choose a longer and less regular one")
        }
        let old = info.requiresPINChange ? ", or it is the old one" : ""
        let page = info.pinComplexityPolicyURL.map { "; the key says that its rules are at \($0.quoted)" } ?? ""
        return KeywayError(
            .pinRejected, "\(key) refuses the new PIN: its PIN complexity policy finds it too simple\(old)",
            remedy: "choose one that is not a common PIN, a run such as 123456, or one character repeated\(page)")
    }

    /// Says why an entered PIN is too short or too long to be the key's, so that no try is spent on it; nil if it may be.
    ///
    /// The length is counted in bytes, since other tools may have set the PIN by that count. A PIN that the key wants
    /// changed may be shorter than the key's present minimum.
    static func whyImpossible(_ pin: String, info: KeyInfo) -> String? {
        let (bytes, minimum) = (pin.nfcBytes, info.requiresPINChange ? 4 : info.minimumPINLength)
        guard bytes.count < minimum || bytes.count > maximumBytes || bytes.contains(0) else { return nil }
        return "this key's has at least \(minimum) characters and at most \(maximumBytes) bytes, so no try was spent"
    }
}
