import FoundationEssentials
import KeywayVirtual

extension FuzzTarget {
    /// The client, libfido2 included, against a key that says anything. The input is the index of a ceremony, and the
    /// key's replies in order.
    static let replies = FuzzTarget(
        name: "replies",
        seeds: {
            let keys = [Sample.key(), Sample.key(pin: Sample.pin), Sample.key(.ctap20, pin: Sample.pin)]
            return try keys.flatMap { key in
                try Ceremony.allCases.map { ceremony in
                    let recorded = Locked<[Bytes]>([])
                    _ = try ceremony.run { command, request in
                        let reply = try key.send(request, as: command)
                        recorded.withLock { $0.append(reply) }
                        return reply
                    }
                    return CBOR.array([.int(ceremony.rawValue)] + recorded.value.map(split)).encoded
                }
            }
        },
        check: { input in
            guard let parts = CBOR(decoding: input)?.array, let ceremony = parts.first?.int.flatMap(Ceremony.init)
            else { return false }
            let replies = Locked(parts.dropFirst())
            return try ceremony.run { _, _ in
                guard let reply = replies.withLock({ $0.popFirst() }) else {
                    throw KeywayError(.keyRemoved, "the key has no more to say")
                }
                return reply.bytes ?? [0] + reply.encoded
            }
        })
}

/// A successful reply as its map, which the mutator can see into; any other as its bytes.
private func split(_ reply: Bytes) -> CBOR { CBOR(decoding: Bytes(reply.dropFirst())) ?? .bytes(reply) }

private enum Ceremony: Int, CaseIterable {
    case register, assert

    /// Whether the client gave a result.
    func run(answer: @escaping ScriptedLink.Answer) throws -> Bool {
        let key = SecurityKey(AuthenticatorDescription(device: "fuzz", name: "key", transport: .usb)) { _ in
            ScriptedLink(answer)
        }
        let client = try Sample.client(AuthenticatorSource(scan: { [key] }))
        guard let signed = try unlessRefused({ try blocking { try await signedData(from: client) } }) else {
            return false
        }
        try require(signed?.isScoped(to: Sample.site) == true, "a result is for the site that was asked for")
        try require(signed?.flags.contains(.userPresent) == true, "a result has the user's presence")
        return true
    }

    private func signedData(from client: WebAuthnClient) async throws -> AuthenticatorData? {
        switch self {
        case .register:
            var options = Sample.creation()
            options.excludeCredentials = [CredentialDescriptor(id: Data([1]))]
            (options.extensions.prf, options.extensions.largeBlob) = (true, .preferred)
            let response = try await RegistrationResponse(json: client.register(options).json())
            return AttestationObject(response.attestationObject)?.authenticatorData
        case .assert:
            var options = RequestOptions(challenge: Sample.challenge)
            (options.extensions.readsLargeBlob, options.extensions.readsCredentialBlob) = (true, true)
            let response = try await AuthenticationResponse(json: client.assert(options).json())
            return AuthenticatorData(response.authenticatorData.octets)
        }
    }
}

private final class ScriptedLink: Link {
    typealias Answer = @Sendable (CTAPHID.Command, Bytes) throws -> Bytes

    let capabilities = CTAPHID.Capabilities.cbor
    private let answer: Answer

    init(_ answer: @escaping Answer) { self.answer = answer }

    func exchange(_ command: CTAPHID.Command, _ payload: Bytes, waiter: Waiter, progress: (CTAPHID.Progress) -> Void)
        throws -> Bytes
    {
        try answer(command, payload)
    }
}
