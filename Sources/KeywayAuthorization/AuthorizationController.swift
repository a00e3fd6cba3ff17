/// Performs requests with `async`, like SwiftUI's type of this name. It needs no main actor. Cancelling the task
/// cancels the requests.
public struct AuthorizationController: Sendable {
    /// Where keys and phones are looked for, how the user is asked, and for how long.
    public var keys: KeyAccess

    /// Makes a controller. By default it uses USB and NFC keys, and prompts on the terminal.
    public init(keys: KeyAccess = KeyAccess()) { self.keys = keys }

    /// Serves one request, or throws an ``ASAuthorizationError``.
    public func performRequest(
        _ request: ASAuthorizationRequest, options: ASAuthorizationController.RequestOptions = [],
        isolation: isolated (any Actor)? = #isolation
    ) async throws -> ASAuthorizationResult {
        try await performRequests([request], options: options)
    }

    /// Serves one of `requests`, or throws an ``ASAuthorizationError``.
    ///
    /// Security-key requests and passkey requests are offered side by side. Those of one kind are tried in order.
    public func performRequests(
        _ requests: [ASAuthorizationRequest], options: ASAuthorizationController.RequestOptions = [],
        isolation: isolated (any Actor)? = #isolation
    ) async throws -> ASAuthorizationResult {
        try await Flow(requests, keys: keys, options: options).run().result
    }
}
