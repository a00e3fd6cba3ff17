import FoundationEssentials

/// A response that has not been signed yet. It starts out right, and a case changes one thing in it.
struct Draft {
    typealias Edit<Value> = (inout Value) throws -> Void

    enum Attestation { case none, packedSelf, packed, u2f }

    let origin: Origin
    let challenge: Data
    let verification: Requirement
    let hasExtensionInputs: Bool
    /// Nil in a sign-in.
    private(set) var creation: CreationOptions?

    /// Whether an attestation is made, or an assertion.
    var isRegistration = false
    var credential: SavedCredential
    var clientData: JSONValue
    var rpIDHash: Bytes
    var flags: AuthenticatorData.Flags = [.userPresent, .userVerified]
    var signCount: UInt32
    var extensionOutputs: CBOR = [:]
    var clientOutputs: JSONValue = [:]
    var attestation = Attestation.none
    var aaguid = TestAttestation.aaguid
    /// The form that an ECDSA signature must have; nil for any, which is quickest.
    var signatureForm: SignatureForm?

    /// Makes the signature cover a response that differs from the one that is sent.
    var signedAs: Edit<Draft>?
    // Edits of the parts as they are made. The signature covers the edited client data and authenticator data.
    var editClientData: Edit<Bytes>?
    var editPublicKey: Edit<CBOR>?
    var editAuthenticatorData: Edit<Bytes>?
    var editSignature: Edit<Bytes>?
    var editAttestation: Edit<CBOR>?
    var editAttestationBytes: Edit<Bytes>?
    var editJSON: Edit<JSONValue>?

    /// Why these options make the response no test of the server. A check skips it; a passkey makes it all the same.
    var unmetCondition: String?
    /// Whether these options make accepting the response a small fault, which only earns a warning.
    var isMinor = false

    init(_ options: RequestOptions, origin: Origin, credential: SavedCredential, signCount: UInt32) {
        (self.origin, challenge, verification) = (origin, options.challenge, options.userVerification)
        (self.credential, rpIDHash, self.signCount) = (credential, credential.rpIDHash, signCount)
        clientData = ClientData.members(.get, challenge: options.challenge, origin: origin)
        hasExtensionInputs = options.extensions != .init()
        flags.formUnion(credential.backupFlags)
        if options.extensions.appID != nil { clientOutputs["appid"] = false }
    }

    /// The registration of a new credential, in the first of `algorithms` that Keyway has.
    init(_ options: CreationOptions, origin: Origin, rpID: String, algorithms: [COSEAlgorithm]) throws {
        guard let kind = algorithms.compactMap(\.signingKind).first(where: \.isAvailable) else {
            let offered = algorithms.prefix(10).map(\.description).joined(separator: ", ")
            throw KeywayError(
                .unsupportedOptions, "Keyway has none of the offered algorithms: \(offered)", remedy: "offer ES256 too")
        }
        (self.origin, challenge, verification) = (origin, options.challenge, options.userVerification)
        (creation, isRegistration, signCount, rpIDHash) = (options, true, 1, try Crypto.sha256(Bytes(rpID.utf8)))
        clientData = ClientData.members(.create, challenge: options.challenge, origin: origin)
        hasExtensionInputs = options.extensions != .init()
        credential = try SavedCredential(
            id: Crypto.random(32), key: .generate(kind), rpID: rpID, rpIDHash: rpIDHash,
            userHandle: options.user.id.octets)
        (credential.userName, credential.userDisplayName) = (options.user.name, options.user.displayName)
        if options.extensions.credentialProperties { clientOutputs["credProps"] = ["rk": true] }
        extensionOutputs["credProtect"] = options.extensions.credentialProtection.map { .int($0.rawValue) }
    }

    /// The credential as this registration leaves it. A count of zero means that it has no counter.
    var registered: SavedCredential {
        var saved = credential
        saved.signCount = signCount == 0 ? nil : signCount
        saved.backupFlags = flags.contains(.backupEligible) ? flags : []
        return saved
    }

    /// Signs the response, and writes it as `PublicKeyCredential.toJSON()` does.
    func response() throws -> JSONValue {
        let (client, data) = try signedParts()
        let covered = try signedAs.map { try self.edited(by: $0).signedParts() } ?? (client: client, data: data)
        let hash = try Crypto.sha256(covered.client)
        let isPlatform = creation?.authenticatorAttachment == .platform
        var inner: JSONValue = ["clientDataJSON": .base64URL(client), "authenticatorData": .base64URL(data)]
        if isRegistration {
            inner["transports"] = [isPlatform ? "internal" : "usb"]
            inner["publicKey"] = .base64URL(try publicKeyInfo())
            inner["publicKeyAlgorithm"] = try publicKey()[3]?.int?.jsonValue
            let (format, statement) = try attest(covered.data, clientDataHash: hash)
            var object: CBOR = ["fmt": .text(format), "attStmt": statement, "authData": .bytes(data)]
            try editAttestation?(&object)
            var encoded = object.encoded
            try editAttestationBytes?(&encoded)
            inner["attestationObject"] = .base64URL(encoded)
        } else {
            inner["signature"] = .base64URL(try sign(covered.data + hash, with: credential.key))
            inner["userHandle"] = credential.userHandle.map(JSONValue.base64URL)
        }
        let id = JSONValue.base64URL(credential.id)
        var json: JSONValue = [
            "id": id, "rawId": id, "type": "public-key", "response": inner,
            "authenticatorAttachment": isPlatform ? "platform" : "cross-platform",
            "clientExtensionResults": clientOutputs,
        ]
        try editJSON?(&json)
        return json
    }

    func edited(by edit: Edit<Draft>) throws -> Draft {
        var copy = self
        try edit(&copy)
        return copy
    }

    private func signedParts() throws -> (client: Bytes, data: Bytes) {
        var client = clientData.encoded
        try editClientData?(&client)
        let attested =
            isRegistration ? AuthenticatorData.attested(aaguid: aaguid, id: credential.id, key: try publicKey()) : []
        var data = AuthenticatorData.encode(
            rpIDHash: rpIDHash, flags: flags, signCount: signCount, credential: attested, extensions: extensionOutputs)
        try editAuthenticatorData?(&data)
        return (client, data)
    }

    private func publicKey() throws -> CBOR {
        var key = try credential.key.publicKey.cose()
        try editPublicKey?(&key)
        return key
    }

    /// The key as a browser derives it from the COSE form, where a PS256 key is a plain RSA key.
    private func publicKeyInfo() throws -> Bytes {
        let key = credential.key.publicKey
        return try (key.kind == .rsaPSS ? PublicKey(cose: key.cose()) ?? key : key).spki()
    }

    private func attest(_ data: Bytes, clientDataHash: Bytes) throws -> (format: String, statement: CBOR) {
        guard attestation != .none else { return ("none", [:]) }
        let signer = attestation == .packedSelf ? credential.key : try TestAttestation.signingKey()
        guard attestation != .u2f else {
            let signed = [[0], rpIDHash, clientDataHash, credential.id, try credential.key.publicKey.point()]
            let signature = try sign(Bytes(signed.joined()), with: signer)
            return ("fido-u2f", ["sig": .bytes(signature), "x5c": [.bytes(TestAttestation.u2fCertificate)]])
        }
        let signature = try sign(data + clientDataHash, with: signer)
        var statement: CBOR = ["alg": .int(signer.kind.algorithm.rawValue), "sig": .bytes(signature)]
        if attestation == .packed { statement["x5c"] = [.bytes(TestAttestation.certificate)] }
        return ("packed", statement)
    }

    private func sign(_ message: Bytes, with key: PrivateKey) throws -> Bytes {
        var signature = try key.sign(message)
        // ECDSA signs at random, so signing again gives any form in the end.
        while key.kind.isECDSA, signatureForm?.fits(signature, kind: key.kind) == false {
            signature = try key.sign(message)
        }
        try editSignature?(&signature)
        return signature
    }
}

/// Valid forms of an ECDSA signature that faulty servers tell apart. Each differs from `usual` in one way.
enum SignatureForm {
    /// Both numbers have their full length, and s is in the lower half of the curve's order.
    case usual
    case highS, shortR, shortS

    func fits(_ signature: Bytes, kind: KeyKind) -> Bool {
        let numbers = ECDSASignature.fixedWidth(der: signature, kind: kind)?.chunks(of: kind.rawPrivateLength) ?? []
        // The top nine bits of each number. If they are all zero, its DER is a byte shorter.
        let tops = numbers.map { (Int($0[0]) << 8 | Int($0[1])) >> (kind == .p521 ? 0 : 7) }
        guard let r = tops.first, let s = tops.last else { return true }
        let (isFullR, isUsualS) = (r >= 2, (2..<255).contains(s))
        return switch self {
        case .usual: isFullR && isUsualS
        case .highS: isFullR && s >= 256
        case .shortR: r == 0 && isUsualS
        case .shortS: isFullR && s == 0
        }
    }
}
