/// What a desk lets another host ask for. It is applied before any key is reached.
struct Policy: Sendable {
    let relyingPartyIDs: Set<String>
    let allowsSecrets: Bool

    /// The rp id of `request`, if it is listed. An AppID must be on the host of a listed rp id, or under it.
    func admit(_ request: RemoteRequest) throws -> String {
        let id = try request.relyingPartyID.map(DomainName.relyingPartyID) ?? request.origin.host
        guard relyingPartyIDs.contains(id) else {
            throw KeywayError(.originRefused, "the rp id \(id.quoted) is not among those that are served")
        }
        guard let appID = request.appID else { return id }
        let host = try Origin(url: appID).host
        // Google's legacy AppIDs are on another site. The client allows exactly those two.
        let isGoogles = (id == "google.com" || id.hasSuffix(".google.com")) && host == "www.gstatic.com"
        guard isGoogles || relyingPartyIDs.contains(where: { host == $0 || host.hasSuffix("." + $0) }) else {
            throw KeywayError(.originRefused, "the AppID \(appID.quoted) fits no rp id that is served")
        }
        return id
    }

    /// `options` without prf and largeBlob, unless those are allowed. Throws if largeBlob is required.
    func withholdingSecrets(from options: RemoteRequest.Options) throws -> (RemoteRequest.Options, wasCut: Bool) {
        guard !allowsSecrets else { return (options, false) }
        switch options {
        case .register(let asked):
            guard asked.extensions.largeBlob != .required else {
                var error = KeywayError(.missingCapability, "the options require largeBlob, which is not served")
                error.exceptionName = "ConstraintError"
                throw error
            }
            var cut = asked
            (cut.extensions.prf, cut.extensions.prfInputs, cut.extensions.hmacCreateSecret) = (false, nil, false)
            cut.extensions.largeBlob = .discouraged
            return (.register(cut), cut != asked)
        case .assert(let asked):
            var cut = asked
            (cut.extensions.prf, cut.extensions.prfByCredential) = (nil, [:])
            (cut.extensions.readsLargeBlob, cut.extensions.largeBlobToWrite) = (false, nil)
            return (.assert(cut), cut != asked)
        }
    }
}
