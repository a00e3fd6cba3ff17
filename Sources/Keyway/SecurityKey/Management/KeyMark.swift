import FoundationEssentials

/// What tells a key from its twin after it has been out of reach, with no PIN.
///
/// Keys have no identity that can be read, but only the key that made a credential knows its id. So the mark is a
/// credential that is not discoverable, which takes no room. Where none can be made, only the appearance is left.
struct KeyMark: Sendable {
    fileprivate let credential: Credential?
    fileprivate let appearance: Appearance

    /// Whether it tells two keys apart that have the same model, settings, free slots and PIN tries.
    var isUnique: Bool { credential != nil }

    fileprivate struct Credential {
        let id: Bytes
        let isU2F: Bool
    }

    fileprivate struct Appearance: Equatable {
        let aaguid: UUID
        let options: [String: Bool]
        let freeSlots: Int?
        let pinTries: Int?
    }
}

extension KeySession {
    /// Asks a question about a change to this key, which is then made to no other.
    ///
    /// A key on USB ends its session when it leaves. A card is waited for, so it is marked, which takes no touch.
    package func confirming(_ question: @Sendable () async throws -> Void) async throws {
        // A card's appearance is checked whenever it comes back, and giving the PIN may change it.
        if description.transport == .nfc, case let made = try await translatingStatus(makeMark), made.isUnique {
            mark = made
        }
        try await question()
    }

    /// Marks the key. On USB that takes a touch or a finger.
    func makeMark() throws -> KeyMark {
        let credential = try makeThrowaway().flatMap { try holds($0) ? $0 : nil }
        try reload()
        return KeyMark(credential: credential, appearance: try appearance())
    }

    /// Throws unless this is the key with the session's ``mark``, if there is one.
    func requireMarkedKey() throws {
        guard let mark, try !(mark.credential.map(holds) ?? (appearance() == mark.appearance)) else { return }
        throw KeywayError(
            .keyRemoved, "\(description) is not the key that was confirmed, so it was left as it is",
            remedy: "start again with one key")
    }

    /// A key with a PIN makes a credential without it if it says so, or for a finger, or through U2F.
    private func makeThrowaway() throws -> KeyMark.Credential? {
        let (info, device) = (try info, try device)
        /// A refused touch ends everything. A refused finger does not, or a key whose owner is gone could not be reset.
        func attempt(isU2F: Bool = false, byFinger: Bool = false, _ make: () throws -> CTAP2.MakeCredential.Response)
            throws
            -> KeyMark.Credential?
        {
            do {
                return AuthenticatorData(try make().authenticatorData)?.credential.map {
                    .init(id: $0.id, isU2F: isU2F)
                }
            } catch let status as CTAPStatus {
                let isUnanswered = [.keepAliveCancel, .userActionTimeout, .actionTimeout].contains(status)
                if isUnanswered || status == .operationDenied && !byFinger { throw status }
                return nil
            }
        }
        var request = Self.throwawayRequest
        if !info.has("alwaysUv"), !info.isProtected || info.has("makeCredUvNotRqd"),
            let made = try attempt({
                try persisting { try self.device.channel.ask(.makeCredential, request.cbor, prompt: .confirm) }
            })
        {
            return made
        }
        if info.versions.contains("U2F_V2"),
            let made = try attempt(isU2F: true, { try device.registerU2F(Self.throwaway) })
        {
            return made
        }
        guard info.hasBuiltInVerification else { return nil }
        request.options.userVerification = true
        return try attempt(byFinger: true) {
            try withFingerprint { _ in try device.channel.ask(.makeCredential, request.cbor) }
        }
    }

    private func holds(_ credential: KeyMark.Credential) throws -> Bool {
        let (ids, site) = ([credential.id], Self.throwaway)
        let result =
            try credential.isU2F
            ? device.searchU2F(ids, rpID: site.rpID)
            : device.search(ids, rpID: site.rpID, clientDataHash: site.clientDataHash)
        return result.id != nil
    }

    private func appearance() throws -> KeyMark.Appearance {
        let info = try info
        return .init(
            aaguid: info.aaguid, options: info.options, freeSlots: info.remainingDiscoverableCredentials,
            pinTries: try info.hasPIN ? pinRetries()?.pinRetries : nil)
    }
}
