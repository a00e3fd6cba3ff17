import FoundationEssentials

extension Explanation {
    /// Explains options as Keyway reads them, with the defaults filled in and what it ignores.
    init(_ document: OptionsDocument) throws {
        switch document.kind {
        case .creation:
            self.init(kind: "creationOptions", "creation options, for registering")
            include(Self(try CreationOptions(unvalidated: document.options)))
        case .request:
            self.init(kind: "requestOptions", "request options, for signing in")
            include(Self(try RequestOptions(unvalidated: document.options)))
        }
        let review = OptionsReview(document)
        add("path", row: "found at", document.options.path.isEmpty ? nil : document.options.path)
        add("ignored", review.unknown)
        add(row: "ignored", lines: review.unknown)
        add("warnings", review.warnings)
        add(row: "warning", lines: review.warnings)
    }

    /// The rows name extensions without their inputs, so they may go into a trace.
    package init(_ options: CreationOptions) {
        let user = options.user
        self.init(members: options.jsonValue)
        add(row: "rp id", options.relyingParty.id ?? Self.hostOfOrigin)
        add(row: "site name", options.relyingParty.name.quoted)
        add(row: "user", "\(user.name.quoted), shown as \(user.displayName.quoted)")
        add(row: "user id", user.id.shownWithSize)
        add(row: "challenge", options.challenge.shownWithSize)
        add(row: "algorithms", options.effectiveAlgorithms.map(\.description).joined(separator: ", "))
        add(row: "user verification", options.userVerification.rawValue)
        add(row: "discoverable", options.residentKey.rawValue)
        add(row: "attachment", options.authenticatorAttachment?.rawValue)
        add(row: "attestation", options.attestation.rawValue)
        add(row: "attestation formats", options.attestationFormats.listed)
        add(row: "excluded", lines: options.excludeCredentials.map(\.summary))
        addRows(timeout: options.timeout, hints: options.hints, extensions: options.extensions.jsonValue)
    }

    /// The rows name extensions without their inputs, so they may go into a trace.
    package init(_ options: RequestOptions) {
        let allowed = options.allowCredentials.map(\.summary)
        var members = options.jsonValue
        if options.extensions.largeBlobToWrite != nil { members["extensions"]?["largeBlob"]?["write"] = "(secret)" }
        self.init(members: members)
        add(row: "rp id", options.relyingPartyID ?? Self.hostOfOrigin)
        add(row: "challenge", options.challenge.shownWithSize)
        add(row: "user verification", options.userVerification.rawValue)
        add(row: "allowed", lines: allowed.isEmpty ? ["any discoverable credential"] : allowed)
        addRows(timeout: options.timeout, hints: options.hints, extensions: options.extensions.jsonValue)
    }

    private static let hostOfOrigin = "not given, so the origin's host"

    private mutating func addRows(timeout: Duration?, hints: [String], extensions: JSONValue) {
        add(row: "timeout", timeout.map { "\($0.jsonMilliseconds) ms" })
        add(row: "hints", hints.listed)
        add(row: "extensions", extensions.members?.map(\.name).listed)
    }
}

extension CredentialDescriptor {
    fileprivate var summary: String { id.base64URL + (transports.map(\.rawValue).listed.map { " (\($0))" } ?? "") }
}

extension Data {
    fileprivate var shownWithSize: String { "\(base64URL) (\(count) \(count == 1 ? "byte" : "bytes"))" }
}
