import FoundationEssentials

/// A metadata BLOB as it is published: a compact JWS, with the signer's certificates in its header.
struct SignedMetadata {
    /// The SHA-256 of GlobalSign Root R46, in use since August 2026, and of GlobalSign Root CA - R3 before it.
    static let defaultRoots = [
        "4fa3126d8d3a11d1c4855a4f807cbad6cf919d3a5a88b03bea2c6372d93c40c9",
        "cbb522d7b7f127ad6a0113865bdf1cd4102e7d0759af635a7cf4720dc963c53b",
    ]
    /// The name that the BLOB's signer must have. FIDO's roots certify any web site, so a path to one proves nothing
    /// without it.
    private static let signerName = "mds.fidoalliance.org"
    private static let serverAuthentication = "1.3.6.1.5.5.7.3.1"

    private let jws: JWS
    private var header: JSONValue { jws.header }

    /// Splits the file, passing over white space. The payload is left unread until its signature is known to be good.
    init(_ contents: Data) throws {
        guard contents.count <= Limit.bulkBytes else {
            throw Limit.tooLarge("the metadata BLOB", limit: Limit.bulkBytes)
        }
        let file = try String(fileContents: contents.octets, name: "the metadata BLOB")
        guard let jws = JWS(file.utf8.filter { $0 > 0x20 }) else { throw Self.notABLOB }
        self.jws = jws
    }

    /// Checks the signature, the signer's name and its path, and returns that path, which ends with the root.
    func verify(roots: AttestationRoots?, at time: Date) throws -> [Certificate] {
        let listed = header["x5c"]?.array ?? []
        let chain = listed.prefix(16).compactMap { $0.string.flatMap(Certificate.decoding(base64:)) }
        guard let signer = chain.first, chain.count == listed.count else {
            throw untrusted("its header's x5c is not a list of 1 to 16 certificates")
        }
        guard header["crit"] == nil else {
            throw untrusted("its header has critical members that Keyway does not know")
        }
        try checkSignature(by: signer)
        guard signer.isFor(host: Self.signerName) else {
            throw untrusted("its signer is \(signer.subjectName.quoted), not \(Self.signerName)")
        }
        // The same roots certify mail and code signers, whose names nobody checks against a domain.
        guard signer.extendedKeyUsages?.contains(Self.serverAuthentication) != false else {
            throw untrusted("its signer's certificate is not one for a web server")
        }
        func isDefault(_ root: Certificate) throws -> Bool {
            Self.defaultRoots.contains(try Crypto.sha256(root.der()).hex)
        }
        let anchors = try roots?.certificates ?? chain.filter(isDefault)
        let path: [Certificate]
        do {
            path = try signer.path(
                through: Array(chain.dropFirst()), to: anchors, orSystemRoots: roots == nil && anchors.isEmpty, at: time
            )
        } catch {
            throw untrusted(
                "its signer does not lead to a trusted root: \(error)",
                remedy: error.isAboutTime ? .checkAtAnotherTime : .giveMetadataRoot)
        }
        guard let root = path.last, try roots != nil || isDefault(root) else {
            throw untrusted("its signer leads to a root that is not the metadata service's", remedy: .giveMetadataRoot)
        }
        do { try roots?.revocationLists.check(path, at: time) } catch {
            throw untrusted(error.description, fact: error.isRevocation ? .signerRevoked : nil)
        }
        return path
    }

    func payload() throws -> JSONValue {
        guard let json = jws.payload else { throw Self.notABLOB }
        return try JSONValue(parsing: json, name: "the metadata BLOB's payload", limit: Limit.bulkBytes)
    }

    private func checkSignature(by signer: Certificate) throws {
        let name = header["alg"]?.string ?? ""
        guard let scheme = COSEAlgorithm(name: name).flatMap(SignatureScheme.init) else {
            throw untrusted("its signature's algorithm is \(name.quoted)")
        }
        let signature = jws.signature
        let encoded = scheme.kind.isECDSA ? ECDSASignature.der(fixedWidth: signature, kind: scheme.kind) : signature
        guard let encoded, signer.publicKey?.isValid(signature: encoded, for: jws.signingInput, scheme: scheme) == true
        else {
            throw untrusted("its signature does not verify")
        }
    }

    private func untrusted(_ fault: String, remedy: Remedy = .downloadMetadataAgain, fact: KeywayError.Fact? = nil)
        -> KeywayError
    {
        KeywayError(.untrustedMetadata, "the metadata BLOB is not trusted: \(fault)", remedy: remedy, fact: fact)
    }

    private static var notABLOB: KeywayError {
        KeywayError(
            .malformedInput, "this is not a metadata BLOB, which is three parts of base64url joined by dots",
            remedy: "use the file from https://\(signerName)/ whole, and as it is")
    }
}

extension Remedy {
    fileprivate static let giveMetadataRoot = Remedy(
        "install the package ca-certificates, or give the root that the BLOB should lead to",
        hint: "install the package ca-certificates, or name the BLOB's root: keyway metadata update --root FILE, or "
            + "keyway verify --metadata-root FILE")
    package static let downloadMetadataAgain = Remedy("download it again from FIDO")
}
