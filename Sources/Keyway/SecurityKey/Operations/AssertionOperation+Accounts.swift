import FoundationEssentials

extension AssertionOperation {
    /// Asks for the secret of each account after the first again, by its id and with up=false.
    ///
    /// In getNextAssertion, Solo derives hmac-secret from memory that it has given up, which may hold another account or
    /// anything else. It gives the true secret silently. A key that refuses to, as CTAP 2.1 demands, keeps its results.
    func correctSecrets(
        of candidates: inout [Candidate], salts: [Bytes], _ verification: VerificationMethod, on device: FidoDevice
    ) throws {
        guard verification.token != nil, !salts.isEmpty else { return }
        do {
            for index in candidates.indices.dropFirst() {
                let own = try device.getAssertions(
                    rpID: rpID, clientDataHash: request.clientDataHash,
                    allowing: [candidates[index].result.credentialID], plan, salts: salts, isSilent: true, verification)
                guard let result = own.first?.result, result.authenticatorData.flags.contains(.userVerified),
                    let secrets = result.extensions.prf
                else { continue }
                candidates[index].result.extensions.prf = secrets
            }
        } catch is CTAPStatus {}
    }

    /// The assertion of the account to sign in with.
    ///
    /// If two accounts still show the same prf secret, only the first assertion is trusted, and any other account is
    /// asked for again by its id, which takes a touch.
    func chosen(among signed: Signed, on session: isolated KeySession) async throws -> (
        Candidate, VerificationMethod
    ) {
        let results = signed.candidates.map(\.result)
        let accounts = results.map { $0.account ?? Account(id: $0.credentialID.data, name: "") }
        let hasNoAccount = !plan.allowedIDs.isEmpty && results.first?.account == nil
        let index = hasNoAccount ? 0 : try await session.ceremony.choose(among: accounts, at: request.rpID)
        let secrets = results.compactMap { $0.extensions.prf?.first }
        guard index > 0, Set(secrets).count < secrets.count else {
            return (signed.candidates[index], signed.verification)
        }
        var again = try await sign(only: results[index].credentialID, plan.verification, on: session)
        again.candidates[0].result.account = results[index].account
        return (again.candidates[0], again.verification)
    }

    private func sign(only id: Bytes, _ verification: VerificationPlan, on session: isolated KeySession) async throws
        -> Signed
    {
        var exact = self
        exact.match = .found(id)
        return try await session.verifying(verification) { try exact.sign($0, on: session.device) }
    }

    /// Looks for a named account that `signed` does not show. A key gives names only to a verified user, and perhaps
    /// not in an assertion. The account may also be hidden, or later in the allow list; it then signs in their place.
    func named(_ signed: Signed, on session: isolated KeySession) async throws -> Signed {
        var (candidates, verification) = signed
        let (accounts, wanted) = (candidates.compactMap(\.result.account), session.ceremony.interaction.wantedAccount)
        let showsAll = verification.isVerified && plan.allowedIDs.isEmpty && !accounts.hidesNames
        guard !accounts.isEmpty, !showsAll,
            try [wanted, request.account].compactMap({ $0 }).contains(where: { try accounts.matching($0).isEmpty })
        else { return signed }
        let naming = try VerificationPlan(
            .preferred, info: session.info, key: session.description, allowsPIN: request.allowsPIN)
        let held = try await session.verifying(naming) {
            try session.device.namedPasskeys(at: rpID, clientDataHash: request.clientDataHash, $0)
        }.filter { plan.allowedIDs.isEmpty || plan.allowedIDs.contains($0.id) }
        let known = Dictionary(held.map { ($0.id, $0.account) }) { first, _ in first }
        if let wanted, try !held.map(\.account).matching(wanted).isEmpty {
            let account = try held.map(\.account).named(wanted, at: request.rpID)
            if !accounts.contains(where: { $0.id == account.id }),
                let id = held.first(where: { $0.account == account })?.id
            {
                (candidates, verification) = try await sign(only: id, naming, on: session)
            }
        }
        for index in candidates.indices {
            if let account = known[candidates[index].result.credentialID] { candidates[index].result.account = account }
        }
        return (candidates, verification)
    }
}
