import FoundationEssentials
import KeywayVirtual

extension FuzzTarget {
    /// CBOR, authenticator data and the verifier. The input stands in for each part of a good response in turn.
    static let responses = FuzzTarget(
        name: "responses",
        seeds: { try GoodResponses.shared.get().seeds },
        check: { input in
            let (good, data) = (try GoodResponses.shared.get(), input.data)
            let item = CBOR(decoding: input)
            if let item { try require(CBOR(decoding: item.encoded) == item, "CBOR survives being written and read") }

            var results = [
                try good.verifies(good.assertion(clientData: input)),
                try good.verifies(good.assertion(authenticatorData: input)),
                try good.verifies(good.assertion(signature: input)),
                try good.verifies(good.assertion(), publicKey: input),
            ]
            if let id = AttestationObject(data)?.credential.id {
                let registration = RegistrationResponse(
                    id: id.data, clientDataJSON: good.creationClientData.data, attestationObject: data,
                    transports: [], attachment: nil, extensions: ExtensionResults(), authenticator: nil)
                results.append(try good.verifies(registration))
            }
            if let read = try unlessRefused({ try RegistrationResponse(json: data) }) {
                try require(RegistrationResponse(json: read.json()).json() == read.json(), "a registration is stable")
                results.append(try good.verifies(read))
            }
            if let read = try unlessRefused({ try AuthenticationResponse(json: data) }) {
                try require(AuthenticationResponse(json: read.json()).json() == read.json(), "an assertion is stable")
                results.append(try good.verifies(read))
            }
            return results.contains(true)
        })
}

/// It holds no `Data`, whose tagged pointers LeakSanitizer cannot follow.
private struct GoodResponses: Sendable {
    static let shared = Result { try blocking { try await GoodResponses() } }

    let seeds: [Bytes]
    let creationClientData: Bytes
    private let verifier: Verifier
    private let credentialIDs: [Bytes]
    private let publicKey: Bytes
    private let signed: (clientData: Bytes, authenticatorData: Bytes, signature: Bytes)

    init() async throws {
        let client = try Sample.client(.virtual(Sample.key()))
        var plain = Sample.creation()
        plain.attestation = .none
        var made = [try await client.register(plain)]
        let assertion = try await client.assert(RequestOptions(challenge: Sample.challenge))
        for algorithm in [COSEAlgorithm.es256, .edDSA, .es384] {
            made.append(try await client.register(Sample.creation(algorithm)))
        }
        made.append(try await Sample.client(.virtual(Sample.key(.u2f))).register(Sample.creation()))

        verifier = try Verifier(relyingPartyID: Sample.site)
        creationClientData = made[0].clientDataJSON.octets
        credentialIDs = made.map(\.id.octets)
        publicKey = try verifier.verify(made[0], challenge: Sample.challenge).publicKey.octets
        signed = (assertion.clientDataJSON.octets, assertion.authenticatorData.octets, assertion.signature.octets)
        let parts = [assertion.json().octets, signed.clientData, signed.authenticatorData, signed.signature, publicKey]
        seeds = parts + made.flatMap { [$0.json().octets, $0.attestationObject.octets] }
    }

    func assertion(clientData: Bytes? = nil, authenticatorData: Bytes? = nil, signature: Bytes? = nil)
        -> AuthenticationResponse
    {
        AuthenticationResponse(
            id: credentialIDs[0].data, clientDataJSON: (clientData ?? signed.clientData).data,
            authenticatorData: (authenticatorData ?? signed.authenticatorData).data,
            signature: (signature ?? signed.signature).data, userHandle: nil, attachment: nil,
            extensions: ExtensionResults(), authenticator: nil)
    }

    func verifies(_ response: AuthenticationResponse, publicKey other: Bytes? = nil) throws -> Bool {
        let key = other ?? publicKey
        let state = try unlessRefused {
            try verifier.verify(response, challenge: Sample.challenge, publicKey: key.data, signCount: 0)
        }
        guard state != nil else { return false }
        try require(response.clientDataJSON.octets == signed.clientData, "changed client data never verifies")
        try require(response.authenticatorData.octets == signed.authenticatorData, "changed signed bytes never verify")
        let (used, real) = (CBOR(decoding: key), CBOR(decoding: publicKey))
        try require(used?[-2]?.bytes?.suffix(31) == real?[-2]?.bytes?.suffix(31), "another key never verifies")
        return true
    }

    func verifies(_ response: RegistrationResponse) throws -> Bool {
        guard let result = try unlessRefused({ try verifier.verify(response, challenge: Sample.challenge) }) else {
            return false
        }
        try require(
            result.attestationFormat == "none" || credentialIDs.contains(result.credentialID.octets),
            "an attestation vouches only for a credential that the key made")
        return true
    }
}
