import FoundationEssentials
import Keyway
import KeywayHTTP

private let address = Option("url", "URL", "Where to get the BLOB; https://mds.fidoalliance.org/ by default")
private let root = Option("root", "FILE", "The certificate that its signer must lead to, in place of GlobalSign's two")

let metadataCommands = [
    Command(
        name: "metadata", summary: "Keep FIDO's list of authenticator models, to name and to trust them",
        subcommands: [update, show])
]

private let update = Command(
    name: "update", summary: "Download the FIDO metadata BLOB, check it and keep it",
    options: [address, root, .caFile],
    details: "The signer must be mds.fidoalliance.org, and not revoked, or the exit status is 8. The revocation lists "
        + "that its certificates name are downloaded too, and any in the --root file count. The BLOB that is kept stays "
        + "if it is as new, or a download fails, unless its own signer is revoked. With a kept BLOB, list, info and "
        + "decode name the model, and verify --trusted works.\nUsing the BLOB accepts FIDO's terms, which keyway "
        + "metadata show names.",
    examples: ["keyway metadata update"]
) { invocation in
    let url = try invocation[address].map { text in
        guard let url = URL(string: text.trimmed) else { throw invocation.usageError("--url takes an https URL") }
        return url
    }
    let roots = try await invocation.roots(root)
    let client = try HTTPClient(caFile: invocation[.caFile], timeout: .seconds(300))
    let file = try await KeptMetadata.file()
    let ((blob, signed), current) = try await client.checkedMetadata(from: url, roots: roots, kept: file) { fault in
        guard let file, fault.fact == .signerRevoked else {
            return invocation.output.event("notice", "Any valid BLOB replaces the kept one, because \(fault.message).")
        }
        try await KeptMetadata.revoke(file)
        invocation.output.warn("the kept BLOB is dropped, because \(fault.message)")
    }
    let kept = try await KeptMetadata.replace(with: blob, signed: signed, distrusting: current == nil ? file : nil)
    if let kept {
        let comparison = kept.number > blob.number ? "older than the kept no. \(kept.number)" : "already kept"
        invocation.output.event(
            "notice", "The service's BLOB, no. \(blob.number), is \(comparison). Nothing was changed.")
    }
    invocation.warnIfOverdue(kept ?? blob)
    var (json, rows) = summary(of: kept ?? blob)
    json["updated"] = JSONValue(kept == nil)
    try invocation.output.result(json, rows: rows)
}

private let show = Command(
    name: "show", summary: "Describe the kept BLOB, or one model in it", operands: ["[AAGUID]"],
    details: "A U2F key has no AAGUID; give the key identifier of its attestation certificate instead.",
    examples: ["keyway metadata show", "keyway metadata show fa2b99dc-9e39-4257-8f92-4a30d23c4118"]
) { invocation in
    guard let operand = invocation.operands.first else {
        let blob = try await KeptMetadata.required(.all)
        invocation.warnIfOverdue(blob)
        let (json, rows) = summary(of: blob)
        return try invocation.output.result(json, rows: rows)
    }
    guard let bytes = Bytes(hex: operand.trimmed.filter { $0 != "-" }), [16, 20].contains(bytes.count) else {
        throw invocation.usageError("an AAGUID is 32 hex digits, with or without dashes")
    }
    let identifier = bytes.count == 16 ? UUID(aaguid: bytes).uuidString.lowercased() : bytes.hex
    let blob = try await KeptMetadata.required(.identifier(identifier))
    invocation.warnIfOverdue(blob)
    guard let model = blob.model(identifier: identifier) else {
        throw KeywayError(
            .unknownModel, "the kept metadata BLOB, no. \(blob.number), has no entry for \(identifier)",
            remedy: .updateMetadata)
    }
    if let warning = model.warning { invocation.output.warn(warning) }
    let reports = model.statusReports.map { ["status", $0.status + ($0.effectiveDate.map { ", since \($0)" } ?? "")] }
    try invocation.output.result(
        model.json,
        rows: [["model", model.name], ["aaguid", model.aaguid?.uuidString.lowercased()]]
            + model.keyIdentifiers.map { ["key identifier", $0] } + reports)
}

private func summary(of blob: MetadataBLOB) -> (json: JSONValue, rows: [[String?]]) {
    let root = Certificate(der: blob.root.der)?.subjectName
    let json = JSONValue.object([
        "no": blob.number, "nextUpdate": blob.nextUpdate, "models": blob.models.count, "root": root,
        "legalHeader": blob.legalHeader,
    ])
    let rows = [
        ["number", String(blob.number)], ["next update", blob.nextUpdate], ["models", String(blob.models.count)],
        ["root", root], ["terms", blob.legalHeader],
    ]
    return (json, rows)
}

extension Invocation {
    /// The certificates in the file that `option` names.
    func roots(_ option: Option) async throws -> AttestationRoots? {
        guard let path = self[option] else { return nil }
        return try AttestationRoots(await Input.data(path), name: "the roots in \(path)")
    }

    func warnIfOverdue(_ blob: MetadataBLOB, at time: Date = Date()) {
        guard blob.isOverdue(at: time) else { return }
        output.warn(
            "the metadata BLOB is past its next update, which was due on \(blob.nextUpdate ?? ""), so it may miss a "
                + "revocation, and is refused from 30 days past; keyway metadata update gets the latest")
    }
}

extension KeywayError.Code {
    fileprivate static let unknownModel = Self("unknownModel", .noCredential)
}
