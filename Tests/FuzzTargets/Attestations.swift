import FoundationEssentials

@testable import KeywayVirtual
@testable import KeywayWebAuthn

extension FuzzTarget {
    /// TPM structures, Android's key description, DER and certificates, each fed directly: in a whole statement, a
    /// signature stands in front of some of them.
    static let attestations = FuzzTarget(
        name: "attestations",
        seeds: {
            let point = try TestAttestation.signingKey().publicKey.point()
            let (x, y, hash) = (Bytes(point[1...32]).hex, Bytes(point[33...]).hex, String(repeating: "07", count: 32))
            let written = [
                "0023000b0006047200000010001000030010" + "0020\(x)0020\(y)",
                "0001000b00060472000000100014000b080000000000" + "0100" + String(repeating: "c7", count: 256),
                "ff5443478017" + "0000" + "0020\(hash)" + String(repeating: "00", count: 25) + "0022000b\(hash)0000",
                "3042" + "0201030a01010201030a0101" + "0420\(hash)" + "04003000" + "300ea1053103020102bf853e03020100",
                "3024a1220420\(hash)", "300706056781050803",
            ]
            return try written.map { try require(Bytes(hex: $0), "a seed is hex") } + [TestAttestation.certificate]
        },
        check: { input in
            let (area, info, key) = (TPMPublicArea(input), TPMCertifyInfo(input), AndroidKeyDescription(input))
            if let area {
                try require(area.name().starts(with: input[2...3]), "a TPM's name starts with its hash function")
                try require(TPMPublicArea(input + [0]) == nil, "nothing may follow a pubArea")
            }
            if info != nil { try require(TPMCertifyInfo(input + [0]) == nil, "nothing may follow a certInfo") }
            if let key {
                try require(!key.wasGenerated || input.contains([0xBF, 0x85]), "a generated key has an origin")
                try require(!key.isForSigning || input.contains(2), "a signing key has that purpose")
                try require(!key.isForAllApplications || input.contains(0x58), "allApplications comes from its tag")
            }
            if let element = DER(input) { try walk(element, depth: 0) }
            let certificate = Certificate(der: input)
            if let certificate {
                try require(Certificate(der: input + [0]) == nil, "nothing may follow a certificate")
                try require((certificate.subjectName + certificate.issuerName).isPrintable, "names are safe to print")
                _ = (certificate.notBefore, certificate.notAfter, certificate.serialNumber, certificate.keyIdentifier)
            }
            return area != nil || info != nil || key != nil || certificate != nil
        })

    /// A metadata BLOB, and the payload of one whose signature was good.
    static let metadata = FuzzTarget(
        name: "metadata",
        seeds: {
            let certificate = JSONValue(TestAttestation.certificate.base64)
            let entry: JSONValue = [
                "aaguid": "11111111-2222-3333-4444-555555555555",
                "attestationCertificateKeyIdentifiers": [JSONValue(String(repeating: "ab", count: 20))],
                "metadataStatement": ["description": "A key", "attestationRootCertificates": [certificate]],
                "statusReports": [
                    ["status": "ATTESTATION_KEY_COMPROMISE", "effectiveDate": "2020-01-01", "certificate": certificate]
                ],
            ]
            let payload: JSONValue = ["no": 1, "nextUpdate": "2030-01-01", "entries": [entry]]
            let header: JSONValue = ["alg": "ES256", "x5c": [certificate]]
            let signed = Bytes("\(header.encoded.base64URL).\(payload.encoded.base64URL)".utf8)
            let signature =
                try ECDSASignature.fixedWidth(der: TestAttestation.signingKey().sign(signed), kind: .p256) ?? []
            return [payload.encoded, signed + Bytes(".\(signature.base64URL)".utf8)]
        },
        check: { input in
            try require(
                unlessRefused { try MetadataBLOB(input.data) } == nil, "a BLOB that FIDO did not sign is refused")
            guard let blob = try unlessRefused({ try MetadataBLOB(payload: JSONValue(parsing: input), root: []) })
            else {
                return false
            }
            _ = blob.isOverdue()
            for model in blob.models {
                try require(model.name.isPrintable, "a model's name is safe to print")
                try require(AuthenticatorModel(entry: model.entry) == model, "a kept entry reads back")
                try require(
                    model.gravestWarning != nil || model.objection(to: model.roots) == nil,
                    "only a warning refuses a model")
                try require(
                    model.identifiers.allSatisfy {
                        blob.model(identifier: $0)?.isCompromised ?? false || !model.isCompromised
                    },
                    "no entry hides another's warning")
            }
            return true
        })
}

private func walk(_ element: DER, depth: Int) throws {
    _ = (element.integer, element.objectIdentifier)
    guard depth < Limit.nesting, let inside = element.elements(of: element.tag) else { return }
    try require(
        inside.map { $0.contents.count + 2 }.reduce(0, +) <= element.contents.count, "elements fit in their parent")
    for child in inside { try walk(child, depth: depth + 1) }
}
