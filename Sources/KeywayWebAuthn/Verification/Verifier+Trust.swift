import FoundationEssentials

extension Verifier {
    /// Checks the certificates of a valid statement against the roots and the metadata, whichever are set.
    ///
    /// Returns the model's entry if there is metadata. With neither, it checks nothing and reads no clock.
    func checkTrust(in certificates: [Certificate], of object: AttestationObject) throws -> AuthenticatorModel? {
        guard attestationRoots != nil || metadata != nil else { return nil }
        guard !certificates.isEmpty else {
            throw KeywayError(
                .untrustedAttestation, "the registration has no attestation certificate to check against the roots",
                remedy: "ask for \"attestation\": \"direct\" in the options")
        }
        if let attestationRoots {
            let found = try path(from: certificates, to: attestationRoots.certificates, called: "a trusted root")
            do {
                try attestationRoots.revocationLists.check(found, at: time ?? Date())
            } catch {
                throw KeywayError(.untrustedAttestation, "the attestation is not trusted: \(error)")
            }
        }
        guard let metadata else { return nil }
        try metadata.requireCurrent(at: time ?? Date())
        let identifier = object.modelIdentifier ?? ""
        guard let model = metadata.model(identifier: identifier) else {
            throw KeywayError(
                .untrustedAttestation,
                "the attestation is not trusted: the metadata has no entry for the model \(identifier)",
                remedy: .updateMetadata)
        }
        // Several entries may claim one identifier. The roots and the reports of each of them count.
        let entries = metadata.models(identifier: identifier)
        let found = try path(
            from: certificates, to: entries.flatMap(\.roots), called: "a trusted root of \(model.name.quoted)")
        for entry in entries {
            guard let status = entry.objection(to: certificates + found) else { continue }
            throw KeywayError(
                .compromisedModel,
                "the attestation is not trusted: the metadata reports \(entry.name.quoted) as \(status)",
                remedy: "register another model of authenticator")
        }
        return model
    }

    /// A valid path from the first of `certificates`, which is not empty, to one of `roots`. An error calls them `name`.
    private func path(from certificates: [Certificate], to roots: [Certificate], called name: String) throws
        -> [Certificate]
    {
        let (leaf, others, time) = (certificates[0], Array(certificates.dropFirst()), time ?? Date())
        do {
            return try leaf.path(through: others, to: roots, at: time)
        } catch {
            // Of several roots with one name, OpenSSL tries only the first, and makers do reuse names for new keys.
            for root in roots {
                if let path = try? leaf.path(through: others, to: [root], at: time) { return path }
            }
            let message = "the attestation does not lead to \(name): \(error)"
            if error.isAboutTime || error.isAboutSHA1 {
                throw KeywayError(
                    .untrustedAttestation, message, remedy: error.isAboutTime ? .checkAtAnotherTime : .allowSHA1)
            }
            throw KeywayError(
                .untrustedAttestation, message,
                remedy: "its last certificate names \((others.last ?? leaf).issuerName.quoted) as its issuer")
        }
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

extension Remedy {
    static let checkAtAnotherTime = Remedy(
        "check the clock; to verify something old, give the time at which it was made",
        hint: "check the clock; keyway verify --at TIME checks something old as at that time")
    static let allowSHA1 = Remedy(
        #"set rh-allow-sha1-signatures = yes in OpenSSL's configuration, or ask for "attestation": "none""#)
    package static let updateMetadata = Remedy(
        "if the model is new, download the metadata again",
        hint: "if the model is new, get a newer BLOB, such as with keyway metadata update")
}
