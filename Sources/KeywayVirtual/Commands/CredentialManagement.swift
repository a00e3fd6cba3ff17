extension Firmware {
    private enum Subcommand: UInt8 {
        case getMetadata = 1
        case firstRelyingParty, nextRelyingParty, firstCredential, nextCredential, delete, updateUser
    }

    /// CTAP 2.1, 6.8.
    func credentialManagement(_ parameters: Parameters, _ sequence: Session.Sequence?) throws -> CBOR? {
        guard let subcommand = UInt8(exactly: try parameters.required(1, \.int)).flatMap(Subcommand.init) else {
            throw CTAPStatus.invalidSubcommand
        }
        let arguments = try parameters.nested(2)
        if subcommand != .nextRelyingParty, subcommand != .nextCredential {
            let message = [subcommand.rawValue] + (parameters[2]?.encoded ?? [])
            try authorize(proof(in: parameters, tag: 4, protocol: 3), message: message, for: .credentialManagement)
        }
        switch (subcommand, sequence) {
        case (.getMetadata, _):
            try checkTokenScope(rpIDHash: nil)
            return [1: .int(settings.discoverableCount), 2: .int(freeSlots)]
        case (.firstRelyingParty, _): return try firstRelyingParty()
        case (.nextRelyingParty, .relyingParties(let remaining)): return try nextRelyingParty(of: remaining)
        case (.firstCredential, _): return try firstCredential(rpIDHash: arguments.required(1, \.bytes))
        case (.nextCredential, .credentials(let remaining)): return try nextCredential(of: remaining)
        case (.nextRelyingParty, _), (.nextCredential, _): throw CTAPStatus.notAllowed
        case (.delete, _):
            let credential = try managedCredential(in: arguments)
            try store.write { try $0.removeCredential(id: credential.id) }
        case (.updateUser, _): try updateUser(arguments)
        }
        return nil
    }

    private func firstRelyingParty() throws -> CBOR {
        try checkTokenScope(rpIDHash: nil)
        let all = try store.read { try $0.relyingParties() }.map { party -> CBOR in
            [3: ["id": .text(party.id)], 4: .bytes(party.hash)]
        }
        guard !all.isEmpty else { throw CTAPStatus.noCredentials }
        var reply = try nextRelyingParty(of: all[...])
        reply[5] = .int(all.count)
        return reply
    }

    private func nextRelyingParty(of remaining: ArraySlice<CBOR>) throws -> CBOR {
        guard let next = remaining.first else { throw CTAPStatus.notAllowed }
        expectNext(.relyingParties(remaining.dropFirst()))
        return next
    }

    private func firstCredential(rpIDHash: Bytes) throws -> CBOR {
        try checkTokenScope(rpIDHash: rpIDHash)
        let all = try store.read { try $0.discoverableCredentials(rpIDHash: rpIDHash) }
        guard !all.isEmpty else { throw CTAPStatus.noCredentials }
        var reply = try nextCredential(of: ArraySlice(all.reversed()))
        reply[9] = .int(all.count)
        return reply
    }

    private func nextCredential(of remaining: ArraySlice<Credential>) throws -> CBOR {
        guard let next = remaining.first else { throw CTAPStatus.notAllowed }
        expectNext(.credentials(remaining.dropFirst()))
        return .compact([
            6: next.user?.entity, 7: next.descriptor, 8: try next.privateKey().publicKey.cose(),
            10: .int(next.protection.rawValue), 11: next.largeBlobKey.map(CBOR.bytes),
        ])
    }

    private func updateUser(_ arguments: Parameters) throws {
        let user = try Credential.User(arguments.nested(3))
        let credential = try managedCredential(in: arguments)
        guard user.id == credential.user?.id else { throw CTAPStatus.invalidParameter }
        // A name that is absent or empty is removed.
        func kept(_ name: String?) -> String? { name?.isEmpty == false ? name : nil }
        try store.write {
            try $0.rename(credentialID: credential.id, name: kept(user.name), displayName: kept(user.displayName))
        }
    }

    private func managedCredential(in arguments: Parameters) throws -> Credential {
        let id = try arguments.nested(2).required("id", \.bytes)
        guard let credential = try store.read({ try $0.credential(id: id) }), credential.isDiscoverable else {
            throw CTAPStatus.noCredentials
        }
        try checkTokenScope(rpIDHash: credential.rpIDHash)
        return credential
    }
}
