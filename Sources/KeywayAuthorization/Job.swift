/// A copy of a request, taken when its flow starts, and converted to WebAuthn options.
struct Job: Sendable {
    private enum Options {
        case creation(CreationOptions)
        case assertion(RequestOptions)
    }

    let isPasskey: Bool
    private let provider: any ASAuthorizationProvider
    private let options: Options
    private let origin: Origin
    private let topOrigin: Origin?

    init(_ request: ASAuthorizationRequest) throws {
        provider = request.provider
        isPasskey = provider is ASAuthorizationPlatformPublicKeyCredentialProvider
        switch request {
        case let request as ASAuthorizationPublicKeyCredentialRegistrationRequest: options = .creation(request.options)
        case let request as ASAuthorizationPublicKeyCredentialAssertionRequest: options = .assertion(request.options)
        default: throw KeywayError(.invalidInput, "the request is neither a registration nor an assertion")
        }
        origin = try Origin(request.clientData?.origin ?? "https://\(request.relyingPartyIdentifier)")
        let top = try request.clientData?.topOrigin.map(Origin.init(url:))
        switch request.clientData?.crossOrigin {
        case .crossOrigin where top == nil:
            throw KeywayError(.invalidInput, "the client data is cross-origin, and has no topOrigin")
        case .crossOrigin: topOrigin = top
        case .sameOriginWithAncestors, nil: topOrigin = top == origin ? nil : top
        }
        // Checks the rp id now, so that no key is asked for any request if one of them is refused.
        _ = try origin.relyingPartyID(for: request.relyingPartyIdentifier)
    }

    func run(with keys: KeyAccess) async throws -> ASAuthorization {
        let client = WebAuthnClient(origin: origin, topOrigin: topOrigin, keys: keys)
        let result: ASAuthorizationResult
        switch options {
        case .creation(let options):
            let response = try await client.register(options)
            result =
                isPasskey
                ? .passkeyRegistration(.init(response: response)) : .securityKeyRegistration(.init(response: response))
        case .assertion(let options):
            let response = try await client.assert(options)
            result =
                isPasskey
                ? .passkeyAssertion(.init(response: response)) : .securityKeyAssertion(.init(response: response))
        }
        return ASAuthorization(provider: provider, result: result)
    }
}
