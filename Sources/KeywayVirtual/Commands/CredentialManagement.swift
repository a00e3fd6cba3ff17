internal import KeywayStorage

typealias CredentialManagement = CTAP2.CredentialManagement

extension CommandHandler {
    /// CTAP 2.2, 6.8.
    func credentialManagement(_ request: CredentialManagement.Request, _ sequence: ClientSession.Sequence?) throws
        -> CredentialManagement.Response?
    {
        guard let subcommand = request.subcommand else { throw CTAPStatus.invalidSubcommand }
        switch (subcommand, sequence) {
        case (.getMetadata, _):
            try authorizeListing(request) { nil }
            return .init {
                ($0.existingCredentialCount, $0.remainingCredentialCount) = (settings.discoverableCount, freeSlots)
            }
        case (.firstRelyingParty, _):
            try authorizeListing(request) { nil }
            return try firstRelyingParty()
        case (.firstCredential, _):
            try authorizeListing(request) { try required(request.parameters?.rpIDHash) }
            return try firstCredential(rpIDHash: required(request.parameters?.rpIDHash))
        case (.nextRelyingParty, .relyingParties(let remaining)): return try nextRelyingParty(of: remaining)
        case (.nextCredential, .credentials(let remaining)): return try nextCredential(of: remaining)
        case (.nextRelyingParty, _), (.nextCredential, _): throw CTAPStatus.notAllowed
        case (.delete, _): try delete(credentialToChange(request))
        case (.updateUser, _): try update(credentialToChange(request), to: required(request.parameters?.user))
        }
        return nil
    }

    /// Accepts the persistent token, or an ordinary one that is not bound to a site other than `rpIDHash`.
    private func authorizeListing(_ request: CredentialManagement.Request, rpIDHash: () throws -> Bytes?) throws {
        if profile.hasPersistentToken, try isAuthenticated(request, by: store.ctap22State().persistentToken) { return }
        try authorize(request, for: .credentialManagement)
        try checkTokenScope(rpIDHash: rpIDHash())
    }

    /// The discoverable credential that the request names, if its token allows changing it.
    private func credentialToChange(_ request: CredentialManagement.Request) throws -> Credential {
        try authorize(request, for: .credentialManagement)
        let id = try required(request.parameters?.credential).id
        guard let credential = try store.read({ try $0.credential(id: id) }), credential.isDiscoverable else {
            throw CTAPStatus.noCredentials
        }
        try checkTokenScope(rpIDHash: credential.rpIDHash)
        return credential
    }

    private func firstRelyingParty() throws -> CredentialManagement.Response {
        let all = try store.read { try $0.relyingParties() }
        guard !all.isEmpty else { throw CTAPStatus.noCredentials }
        var response = try nextRelyingParty(of: all[...])
        response.totalRPs = all.count
        return response
    }

    private func nextRelyingParty(of remaining: ArraySlice<(id: String, hash: Bytes)>) throws
        -> CredentialManagement.Response
    {
        guard let (id, hash) = remaining.first else { throw CTAPStatus.notAllowed }
        expectNext(.relyingParties(remaining.dropFirst()))
        let storedID = profile.storedRPIDLength.map { id.truncated(toBytes: $0) } ?? id
        return .init { ($0.rp, $0.rpIDHash) = (.init(id: storedID), hash) }
    }

    private func firstCredential(rpIDHash: Bytes) throws -> CredentialManagement.Response {
        let all = try store.read { try $0.discoverableCredentials(rpIDHash: rpIDHash) }
        guard !all.isEmpty else { throw CTAPStatus.noCredentials }
        var response = try nextCredential(of: ArraySlice(all.reversed()))
        response.totalCredentials = all.count
        return response
    }

    private func nextCredential(of remaining: ArraySlice<Credential>) throws -> CredentialManagement.Response {
        guard let next = remaining.first else { throw CTAPStatus.notAllowed }
        expectNext(.credentials(remaining.dropFirst()))
        return try .init {
            ($0.user, $0.credential) = (next.user, .init(id: next.id))
            // A credential made under a newer OpenSSL is still listed, so that it can be deleted.
            if next.kind.isAvailable { $0.publicKey = try next.privateKey().publicKey.cose() }
            ($0.credProtect, $0.largeBlobKey) = (next.protection.rawValue, next.largeBlobKey)
            $0.thirdPartyPayment = try store.isThirdPartyPayment(next)
        }
    }

    private func delete(_ credential: Credential) throws {
        try store.write { tables in
            guard profile.deletedCredentialsStillSign, var kept = try tables.credential(id: credential.id) else {
                return try tables.removeCredential(id: credential.id)
            }
            // Imitates a key that wraps the private key into the id: only the listing entry goes.
            (kept.isDiscoverable, kept.user) = (false, nil)
            try tables.add(kept, slots: profile.discoverableSlots)
        }
    }

    private func update(_ credential: Credential, to user: CTAP2.User) throws {
        let user = try user.fittedToStore()
        guard user.id == credential.user?.id else { throw CTAPStatus.invalidParameter }
        // A name that is absent or empty is removed.
        func kept(_ name: String?) -> String? { name?.isEmpty == false ? name : nil }
        try store.write {
            try $0.rename(credentialID: credential.id, name: kept(user.name), displayName: kept(user.displayName))
        }
    }
}
