import FoundationEssentials
import Keyway

private let attestationRoots = Option(
    "attestation-roots", "FILE", "For a registration: certificates that its attestation must lead to")
private let metadata = Option(
    "metadata", "FILE", "For a registration: a FIDO metadata BLOB, in which its model must be listed and not revoked")
private let metadataRoot = Option(
    "metadata-root", "FILE", "With --metadata: the certificate that the BLOB must lead to, in place of GlobalSign's two"
)
private let trusted = Option(
    "trusted", "For a registration: as --metadata, with the BLOB that keyway metadata update kept")

extension Option {
    /// The options of `verify` that say which authenticators to trust.
    static let trustOptions = [attestationRoots, metadata, metadataRoot, trusted]
    static let verificationTime = Option(
        "at", "TIME", "Check certificates and metadata as at this RFC 3339 time, such as 2024-05-31T12:00:00Z")
}

extension Invocation {
    /// Gives `verifier` the roots and the metadata that ``Option/trustOptions`` name.
    func addTrust(to verifier: inout Verifier, for response: RegistrationResponse) async throws {
        if has(metadata), has(trusted) { throw usageError("give either --metadata FILE or --trusted, not both") }
        if has(metadataRoot), !has(metadata) { throw usageError("--metadata-root goes with --metadata FILE") }
        let time = verifier.time ?? Date()
        verifier.attestationRoots = try await roots(attestationRoots)
        if let path = self[metadata] {
            verifier.metadata = try await MetadataBLOB(
                Input.data(path, limit: Limit.bulkBytes), roots: roots(metadataRoot), at: time)
        } else if has(trusted) {
            let identifier = AttestationObject(response.attestationObject)?.modelIdentifier
            verifier.metadata = try await KeptMetadata.required(.identifier(identifier ?? ""))
        }
        if let blob = verifier.metadata { warnIfOverdue(blob, at: time) }
    }

    /// The value of `--at`.
    func verificationTime() throws -> Date? {
        guard let text = self[.verificationTime] else { return nil }
        let shape = #/(\d{4}-\d\d-\d\d)[T ](\d\d:\d\d:\d\d)(?:\.\d+)?(?:Z|([+-])([01]\d|2[0-3]):([0-5]\d))/#
        // Foundation reads 30 February as a day in March, so the time is written again and compared.
        guard let (_, day, clock, sign, hours, minutes) = text.trimmed.uppercased().wholeMatch(of: shape)?.output,
            case let utc = "\(day)T\(clock)Z", let time = try? Date(utc, strategy: .iso8601),
            time.formatted(.iso8601) == utc
        else { throw usageError("--at takes an RFC 3339 time with its zone, such as 2024-05-31T12:00:00Z") }
        let offset = (Double(hours ?? "0") ?? 0) * 3600 + (Double(minutes ?? "0") ?? 0) * 60
        return sign == "-" ? time + offset : time - offset
    }
}
