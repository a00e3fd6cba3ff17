import FoundationEssentials

/// What FIDO's metadata says of one model of authenticator.
public struct AuthenticatorModel: Sendable, Equatable {
    /// One of the reports on a model's certification or security.
    public struct StatusReport: Sendable, Equatable {
        /// FIDO's name for the status, such as `FIDO_CERTIFIED_L1` or `REVOKED`.
        public let status: String
        /// The day from which it holds, such as `2024-05-31`.
        public let effectiveDate: String?
        /// In base64, the attestation certificate that it is about.
        let certificate: String?

        /// Whether the report says that the model is revoked or compromised.
        public var isWarning: Bool { Self.warnings.contains(status) }

        fileprivate static let attestationKeyCompromise = "ATTESTATION_KEY_COMPROMISE"
        private static let warnings = [
            "REVOKED", attestationKeyCompromise, "USER_VERIFICATION_BYPASS", "USER_KEY_REMOTE_COMPROMISE",
            "USER_KEY_PHYSICAL_COMPROMISE",
        ]
    }

    /// The maker's description, such as `YubiKey 5 Series`.
    public let name: String
    /// The model's AAGUID; nil for a U2F key, which has ``keyIdentifiers`` instead.
    public let aaguid: UUID?
    /// The key identifiers of a U2F key's attestation certificates, in lower-case hex.
    public let keyIdentifiers: [String]
    /// Every report, the oldest first.
    public let statusReports: [StatusReport]
    /// In base64. They are parsed only when a registration needs them.
    private let encodedRoots: [String]

    /// Reads an entry of the BLOB. Nil if it lacks a name, an identifier that WebAuthn uses, or readable reports.
    package init?(entry: JSONValue) {
        let statement = entry["metadataStatement"]
        guard let name = statement?["description"]?.string, let listed = entry["statusReports"]?.array else {
            return nil
        }
        let reports = listed.compactMap { report in
            report["status"]?.string.map {
                StatusReport(
                    status: $0, effectiveDate: report["effectiveDate"]?.string,
                    certificate: report["certificate"]?.string)
            }
        }
        aaguid = entry["aaguid"]?.string.flatMap(UUID.init)
        keyIdentifiers = (entry["attestationCertificateKeyIdentifiers"]?.array ?? []).compactMap { identifier in
            identifier.string.flatMap { Bytes(hex: $0) }.flatMap { $0.count == 20 ? $0.hex : nil }
        }
        // A report that cannot be read might be a revocation.
        guard reports.count == listed.count, aaguid != nil || !keyIdentifiers.isEmpty else { return nil }
        self.name = name.printable
        statusReports = reports.sorted { $0.effectiveDate ?? "" < $1.effectiveDate ?? "" }
        encodedRoots = statement?["attestationRootCertificates"]?.array?.compactMap(\.string) ?? []
    }

    /// An entry with only what ``init(entry:)`` reads, for keeping.
    package var entry: JSONValue {
        let reports = statusReports.map { report in
            JSONValue.object([
                "status": report.status, "effectiveDate": report.effectiveDate, "certificate": report.certificate,
            ])
        }
        return .object([
            "aaguid": aaguid?.uuidString, "attestationCertificateKeyIdentifiers": keyIdentifiers,
            "statusReports": reports,
            "metadataStatement": .object(["description": name, "attestationRootCertificates": encodedRoots]),
        ])
    }

    /// The latest report that the model is revoked or compromised, or else the latest of any kind.
    public var status: String? { (statusReports.last(where: \.isWarning) ?? statusReports.last)?.status }

    /// Whether any report says that the model, or a batch of it, is revoked or compromised.
    public var isCompromised: Bool { statusReports.contains(where: \.isWarning) }

    /// Its AAGUID and key identifiers, in lower case.
    package var identifiers: [String] { (aaguid.map { [$0.uuidString.lowercased()] } ?? []) + keyIdentifiers }

    var roots: [Certificate] { encodedRoots.compactMap(Certificate.decoding(base64:)) }

    /// The status that forbids trusting an attestation with these certificates, if any does.
    ///
    /// A compromised attestation key spoils only the paths that hold it, if the report says which key it is. No later
    /// report lifts a warning, since a registration does not show which firmware made it.
    func objection(to path: [Certificate]) -> String? {
        statusReports.last { report in
            guard report.status == StatusReport.attestationKeyCompromise,
                let leaked = report.certificate.flatMap(Certificate.decoding(base64:))
            else { return report.isWarning }
            return path.contains { $0.keyIdentifier == leaked.keyIdentifier }
        }?.status
    }
}
