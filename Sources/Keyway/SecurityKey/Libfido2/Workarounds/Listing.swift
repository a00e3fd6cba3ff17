// libfido2 fetches a token for each site, which costs a PIN check or a finger (mended in 1.17). It lists a site by its
// id, which a key may have cut short, and fails a whole listing on one algorithm that it lacks (neither mended). So
// credentials are listed here, by rp id hash and under one token.

extension FidoDevice {
    typealias Listed = CTAP2.CredentialManagement.Response

    /// The key's reply for each site, with its replies for that site's credentials.
    func listCredentials(_ verification: VerificationMethod) throws -> [(site: Listed, credentials: [Listed])] {
        let token = try token(for: .credentialManagement, verification)
        return try enumerate(.firstRelyingParty, .nextRelyingParty, count: \.totalRPs, token: token).map { site in
            guard let hash = site.rpIDHash else { throw channel.malformedReply }
            return (
                site, try enumerate(.firstCredential, .nextCredential, count: \.totalCredentials, hash, token: token)
            )
        }
    }

    /// How many discoverable credentials the key says that it holds.
    func countCredentials(_ verification: VerificationMethod) throws -> Int? {
        try ask(.getMetadata, token: token(for: .credentialManagement, verification)).existingCredentialCount
    }

    /// An empty key answers "no credentials", or with a count of zero.
    private func enumerate(
        _ first: CTAP2.CredentialManagement.Subcommand, _ next: CTAP2.CredentialManagement.Subcommand,
        count: (Listed) -> Int?, _ rpIDHash: Bytes? = nil, token: Secret
    ) throws -> [Listed] {
        let head: Listed
        do { head = try ask(first, rpIDHash, token: token) } catch CTAPStatus.noCredentials { return [] }
        guard let total = UInt16(exactly: count(head) ?? 0) else { throw channel.malformedReply }
        let (command, following) = (supportedForm(of: .credentialManagement), CTAP2.CredentialManagement.Request(next))
        return try (0..<total).map { try $0 == 0 ? head : channel.ask(command, following.cbor) }
    }

    private func ask(_ subcommand: CTAP2.CredentialManagement.Subcommand, _ rpIDHash: Bytes? = nil, token: Secret)
        throws
        -> Listed
    {
        var request = CTAP2.CredentialManagement.Request(subcommand)
        request.parameters = rpIDHash.map { hash in .init { $0.rpIDHash = hash } }
        try authenticate(&request, with: token)
        return try channel.ask(supportedForm(of: .credentialManagement), request.cbor)
    }
}
