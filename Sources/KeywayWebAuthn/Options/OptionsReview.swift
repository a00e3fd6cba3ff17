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
            if field.value == true, known.contains("required") {
                return warnings.append("\(field.path) is true, which a browser ignores: write \"required\"")
            }
            guard let meant = known.first(where: { $0.looseSpelling == text.looseSpelling }) else {
                return unknown.append("the value of \(field.path)")
            }
            warnings.append("\(field.path) is \(text.quoted), which a browser ignores: write \(meant.quoted)")
        case .object(let known):
            for (name, member) in field.members {
                if let schema = known[name] {
                    review(member, as: schema)
                } else {
                    review(stray: member, named: name, in: field, among: known)
                }
            }
        }
    }

    /// Warns of a member that stands for a known one, unless the server has sent that one too, with the same value.
    private mutating func review(
        stray: JSONField, named name: String, in object: JSONField, among known: [String: Schema]
    ) {
        func warn(_ member: JSONField, meant path: [String]) {
            let sent = path.reduce(Optional(object)) { $0?[$1] }
            guard sent?.value != member.value else { return unknown.append(member.path) }
            let right = object.childPath(path.joined(separator: "."))
            let remedy = sent == nil ? "write \(right)" : "\(right) counts, and differs"
            warnings.append("\(member.path) is ignored by a browser: \(remedy)")
        }
        let spelling = Schema.misspellings[name.looseSpelling] ?? name.looseSpelling
        if let meant = known.keys.first(where: { $0.looseSpelling == spelling }) {
            warn(stray, meant: [meant])
        } else if let (parent, child) = Schema.misplaced[spelling], known[parent]?.has(child) == true {
            warn(stray, meant: [parent, child])
        } else if let (child, meant) = Schema.overNested[spelling], known[meant] != nil, let inner = stray[child] {
            warn(inner, meant: [meant])
        } else {
            unknown.append(stray.path)
        }
    }
}

/// The members and values that WebAuthn defines and Keyway reads.
private indirect enum Schema: Sendable, ExpressibleByDictionaryLiteral {
    case anything
    case oneOf([String])
    case list(Schema)
    case object([String: Schema])

    init(dictionaryLiteral members: (String, Schema)...) { self = .object(Dictionary(members) { $1 }) }

    func has(_ member: String) -> Bool {
        if case .object(let members) = self { members[member] != nil } else { false }
    }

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

    /// Members that servers put one level too high, by loose spelling, and where each belongs.
    static let misplaced = [
        "rpid": ("rp", "id"), "residentkey": ("authenticatorSelection", "residentKey"),
        "requireresidentkey": ("authenticatorSelection", "requireResidentKey"),
        "userverification": ("authenticatorSelection", "userVerification"),
        "authenticatorattachment": ("authenticatorSelection", "authenticatorAttachment"),
        "credprops": ("extensions", "credProps"), "prf": ("extensions", "prf"), "appid": ("extensions", "appid"),
        "largeblob": ("extensions", "largeBlob"), "first": ("eval", "first"), "second": ("eval", "second"),
    ]

    /// Dictionaries of creation options that servers put in request options: the member inside, and its right name.
    static let overNested = ["rp": ("id", "rpId"), "authenticatorselection": ("userVerification", "userVerification")]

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
