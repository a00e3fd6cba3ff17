/// What a browser, and so Keyway, ignores in a set of options.
package struct OptionsReview {
    /// Ignored, though surely meant: a known member or value in another spelling, or a member in the wrong place.
    package private(set) var warnings: [String] = []
    /// The paths of the other members and values that are ignored.
    package private(set) var unknown: [String] = []

    /// Keeps a long list of descriptors from flooding the terminal.
    private static let limit = 20

    package init(_ document: OptionsDocument) {
        review(document.options, as: document.kind == .creation ? .creationOptions : .requestOptions)
        (warnings, unknown) = (Array(warnings.prefix(Self.limit)), Array(unknown.prefix(Self.limit)))
    }

    private mutating func review(_ field: JSONField, as schema: Schema) {
        switch schema {
        case .anything: break
        case .list(let element): for entry in (try? field.elements()) ?? [] { review(entry, as: element) }
        case .oneOf(let known):
            let text = field.value.string ?? ""
            guard !known.contains(text) else { return }
            guard let meant = known.first(where: { $0.looseSpelling == text.looseSpelling }) else {
                return unknown.append("the value of \(field.path)")
            }
            warnings.append("\(field.path) is \(text.quoted), which a browser ignores: write \(meant.quoted)")
        case .object(let known):
            let present = Set(field.members.map(\.name))
            for (name, member) in field.members {
                if let schema = known[name] {
                    review(member, as: schema)
                } else if let meant = Self.member(meantBy: name, among: known, in: field, present: present) {
                    warnings.append("\(member.path) is ignored, as in a browser: write \(field.childPath(meant))")
                } else {
                    unknown.append(member.path)
                }
            }
        }
    }

    /// The known member that `name` stands for, unless the server has sent that one as well.
    private static func member(
        meantBy name: String, among known: [String: Schema], in object: JSONField, present: Set<String>
    ) -> String? {
        let spelling = Schema.misspellings[name.looseSpelling] ?? name.looseSpelling
        if let meant = known.keys.first(where: { $0.looseSpelling == spelling }) {
            return present.contains(meant) ? nil : meant
        }
        guard let (parent, child) = Schema.misplaced[spelling], known[parent] != nil else { return nil }
        return present.contains(parent) && object[parent]?[child] != nil ? nil : "\(parent).\(child)"
    }
}

/// The members and values that WebAuthn defines and Keyway reads.
private indirect enum Schema: Sendable, ExpressibleByDictionaryLiteral {
    case anything
    case oneOf([String])
    case list(Schema)
    case object([String: Schema])

    init(dictionaryLiteral members: (String, Schema)...) { self = .object(Dictionary(members) { $1 }) }

    static let creationOptions: Schema = [
        "rp": ["id": .anything, "name": .anything],
        "user": ["id": .anything, "name": .anything, "displayName": .anything],
        "challenge": .anything, "timeout": .anything, "hints": hints, "excludeCredentials": descriptors,
        "pubKeyCredParams": .list(["type": credentialType, "alg": .anything]),
        "authenticatorSelection": [
            "authenticatorAttachment": .oneOf(["platform", "cross-platform"]), "residentKey": requirement,
            "requireResidentKey": .anything, "userVerification": requirement,
        ],
        "attestation": .oneOf(["none", "indirect", "direct", "enterprise"]), "attestationFormats": .anything,
        "extensions": [
            "appidExclude": .anything, "credProps": .anything, "credBlob": .anything, "minPinLength": .anything,
            "credentialProtectionPolicy": .oneOf(CredentialProtection.allCases.map(\.name)),
            "enforceCredentialProtectionPolicy": .anything, "hmacCreateSecret": .anything,
            "prf": ["eval": prfValues], "largeBlob": ["support": .oneOf(["required", "preferred"])],
        ],
    ]

    static let requestOptions: Schema = [
        "challenge": .anything, "timeout": .anything, "rpId": .anything, "hints": hints,
        "allowCredentials": descriptors, "userVerification": requirement,
        "extensions": [
            "appid": .anything, "getCredBlob": .anything, "prf": ["eval": prfValues, "evalByCredential": .anything],
            "largeBlob": ["read": .anything, "write": .anything],
        ],
    ]

    /// Common slips, in their loose spellings.
    static let misspellings = [
        "allowedcredentials": "allowcredentials", "excludedcredentials": "excludecredentials",
        "publickeycredparams": "pubkeycredparams", "relyingpartyid": "rpid",
        "credprotect": "credentialprotectionpolicy",
    ]

    /// Members that servers put at the top of creation options, by loose spelling, and where each belongs.
    static let misplaced = [
        "rpid": ("rp", "id"), "residentkey": ("authenticatorSelection", "residentKey"),
        "requireresidentkey": ("authenticatorSelection", "requireResidentKey"),
        "userverification": ("authenticatorSelection", "userVerification"),
        "authenticatorattachment": ("authenticatorSelection", "authenticatorAttachment"),
    ]

    private static let requirement = oneOf(Requirement.allCases.map(\.rawValue))
    private static let credentialType = oneOf(["public-key"])
    private static let hints = list(.oneOf(["security-key", "client-device", "hybrid"]))
    private static let prfValues: Schema = ["first": .anything, "second": .anything]
    private static let descriptors = list([
        "type": credentialType, "id": .anything,
        "transports": .list(.oneOf(["usb", "nfc", "ble", "smart-card", "hybrid", "internal"])),
    ])
}

extension String {
    /// The letters and digits alone, in lower case, so that `resident_key` and `ResidentKey` compare equal.
    var looseSpelling: String { lowercased().filter { $0.isLetter || $0.isNumber } }
}
