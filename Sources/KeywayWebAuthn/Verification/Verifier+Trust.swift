import FoundationEssentials

extension Verifier {
    /// Checks the certificates of a valid statement against the roots and the metadata, whichever are set.
    ///
    /// Returns the model's entry if there is metadata. With neither, it checks nothing and reads no clock.
    func checkTrust(in certificates: [Certificate], of object: AttestationObject) throws -> AuthenticatorModel? {
        guard attestationRoots != nil || metadata != nil else { return nil }
        guard let leaf = certificates.first else {
            throw KeywayError(
                .untrustedAttestation, "the registration has no attestation certificate to check against the roots",
                remedy: "ask for \"attestation\": \"direct\" in the options")
        }
        func path(to roots: [Certificate], called name: String) throws -> [Certificate] {
            do {
                return try leaf.path(through: Array(certificates.dropFirst()), to: roots, at: time ?? Date())
            } catch {
                let message = "the attestation does not lead to \(name): \(error)"
                throw error.isAboutTime
                    ? KeywayError(.untrustedAttestation, message, advice: VerificationAdvice.checkAtAnotherTime)
                    : KeywayError(.untrustedAttestation, message)
            }
        }
        if let attestationRoots { _ = try path(to: attestationRoots.certificates, called: "a trusted root") }
        guard let metadata else { return nil }
        guard let model = object.modelIdentifier.flatMap(metadata.model) else {
            throw KeywayError(
                .untrustedAttestation,
                "the attestation is not trusted: the metadata has no entry for the model \(object.modelIdentifier ?? "")",
                advice: VerificationAdvice.updateMetadata)
        }
        let found = try path(to: model.roots, called: "a trusted root of \(model.name.quoted)")
        if let status = model.objection(to: certificates + found) {
            throw KeywayError(
                .compromisedModel,
                "the attestation is not trusted: the metadata reports \(model.name.quoted) as \(status)",
                remedy: "register another model of authenticator")
        }
        return model
    }
}

extension AttestationObject {
    /// What the metadata lists this model under: its AAGUID or, if that is zero or unsigned, the key identifier of its
    /// attestation certificate.
    package var modelIdentifier: String? {
        guard signsAuthenticatorData, credential.aaguid != Bytes(zeros: 16) else {
            return certificates.first?.keyIdentifier
        }
        return UUID(aaguid: credential.aaguid).uuidString.lowercased()
    }
}
