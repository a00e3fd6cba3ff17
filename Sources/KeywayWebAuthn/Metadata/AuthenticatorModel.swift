import FoundationEssentials

/// What FIDO's metadata says of one model of authenticator.
public struct AuthenticatorModel: Sendable, Equatable {
    /// One of the reports on a model's certification or security.
    public struct StatusReport: Sendable, Equatable {
        /// FIDO's name for the status, such as `FIDO_CERTIFIED_L1` or `REVOKED`.
        public let status: String
        /// The day from which it holds, such as `2024-05-31`.
        public let effectiveDate: String?
        /// In base64, the certificate that it is about, and the attestation certificate of the batch that it is about.
        let certificate, batchCertificate: String?

        /// Whether the report says that the model is revoked, compromised or retired.
        public var isWarning: Bool { isCompromise || status == "RETIRED" }

        fileprivate var isCompromise: Bool {
            ["REVOKED", "USER_VERIFICATION_BYPASS"].contains(status) || Self.keyCompromises.contains(status)
        }

        /// The certificates to which a compromise is confined. Empty if the report is about the whole model.
        fileprivate var scope: [String] {
            guard Self.keyCompromises.contains(status) else { return [] }
            let batch = batchCertificate ?? ""
            guard !batch.isEmpty || status == "ATTESTATION_KEY_COMPROMISE" else { return [] }
            return [batch, certificate ?? ""].filter { !$0.isEmpty }
        }

        /// The date, and then any level of certification, which says more than the FIDO_CERTIFIED that comes with it.
        fileprivate var order: (String, String) {
            (effectiveDate ?? "", status.hasPrefix("FIDO_CERTIFIED_L") ? status : "")
        }

        private static let keyCompromises = [
            "ATTESTATION_KEY_COMPROMISE", "USER_KEY_REMOTE_COMPROMISE", "USER_KEY_PHYSICAL_COMPROMISE",
        ]
    }

    /// The maker's description, such as `YubiKey 5 Series`.
    public let name: String
    /// The model's AAGUID; nil for a U2F key, which has ``keyIdentifiers`` instead.
    public let aaguid: UUID?
    /// The key identifiers of a U2F key's attestation certificates, in lower-case hex.
    public let keyIdentifiers: [String]
    /// Every report, the oldest first. Of one day's, the highest level of certification is last.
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
                    certificate: report["certificate"]?.string, batchCertificate: report["batchCertificate"]?.string)
            }
        }
        aaguid = entry["aaguid"]?.string.flatMap(UUID.init)
        keyIdentifiers = (entry["attestationCertificateKeyIdentifiers"]?.array ?? []).compactMap { identifier in
            identifier.string.flatMap { Bytes(hex: $0) }.flatMap { $0.count == 20 ? $0.hex : nil }
        }
        // A report that cannot be read might be a revocation.
        guard reports.count == listed.count, aaguid != nil || !keyIdentifiers.isEmpty else { return nil }
        self.name = name.printable
        statusReports = reports.sorted { $0.order < $1.order }
        encodedRoots = statement?["attestationRootCertificates"]?.array?.compactMap(\.string) ?? []
    }

    /// An entry with only what ``init(entry:)`` reads, for keeping.
    package var entry: JSONValue {
        let reports = statusReports.map { report in
            JSONValue.object([
                "status": report.status, "effectiveDate": report.effectiveDate, "certificate": report.certificate,
                "batchCertificate": report.batchCertificate,
            ])
        }
        return .object([
            "aaguid": aaguid?.uuidString, "attestationCertificateKeyIdentifiers": keyIdentifiers,
            "statusReports": reports,
            "metadataStatement": .object(["description": name, "attestationRootCertificates": encodedRoots]),
        ])
    }

    /// The latest report that the model is revoked or compromised, or else retired, or else the latest of any kind.
    public var status: String? { (gravestWarning ?? statusReports.last)?.status }

    package var gravestWarning: StatusReport? {
        statusReports.last(where: \.isCompromise) ?? statusReports.last(where: \.isWarning)
    }

    /// Whether any report says that the model, or a batch of it, is revoked or compromised.
    public var isCompromised: Bool { statusReports.contains(where: \.isCompromise) }

    /// Its AAGUID and key identifiers, in lower case.
    package var identifiers: [String] { (aaguid.map { [$0.uuidString.lowercased()] } ?? []) + keyIdentifiers }

    var roots: [Certificate] { encodedRoots.compactMap(Certificate.decoding(base64:)) }

    /// The status that forbids trusting an attestation with these certificates, if any does.
    ///
    /// A compromise spoils only the paths that hold a key which the report names, if it names any. No later report
    /// lifts a warning, since a registration does not show which firmware made it.
    func objection(to path: [Certificate]) -> String? {
        statusReports.last { report in
            guard !report.scope.isEmpty else { return report.isWarning }
            return report.scope.contains { encoded in
                // A certificate that cannot be read might be this batch's.
                guard let named = Certificate.decoding(base64: encoded) else { return true }
                return path.contains { $0.keyIdentifier == named.keyIdentifier }
            }
        }?.status
    }
}
