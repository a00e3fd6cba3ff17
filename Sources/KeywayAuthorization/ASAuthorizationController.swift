/// Receives the outcome of a controller's requests. Exactly one method is called, on the main actor.
///
/// A program that blocks its main thread gets no call, and should use ``AuthorizationController``.
@MainActor
public protocol ASAuthorizationControllerDelegate: AnyObject {
    /// Called when an authenticator has served one of the requests.
    func authorizationController(
        controller: ASAuthorizationController, didCompleteWithAuthorization authorization: ASAuthorization)

    /// Called when no request was served. `error` is an ``ASAuthorizationError``.
    func authorizationController(controller: ASAuthorizationController, didCompleteWithError error: any Error)
}

extension ASAuthorizationControllerDelegate {
    /// By default a delegate ignores success.
    public func authorizationController(
        controller: ASAuthorizationController, didCompleteWithAuthorization authorization: ASAuthorization
    ) {}

    /// By default a delegate ignores failure.
    public func authorizationController(controller: ASAuthorizationController, didCompleteWithError error: any Error) {}
}

/// Where prompts appear. There is no system sheet on Linux, so this is whatever asks for the PIN and shows the rest.
public typealias ASPresentationAnchor = any UserInteraction

/// Supplies a controller's prompts.
@MainActor
public protocol ASAuthorizationControllerPresentationContextProviding: AnyObject {
    /// The prompts for one flow, such as `TerminalInteraction()`.
    func presentationAnchor(for controller: ASAuthorizationController) -> ASPresentationAnchor
}

/// Runs requests, and tells its delegate of the first that is served. It keeps itself alive until then.
@MainActor
open class ASAuthorizationController {
    /// Changes how requests are performed.
    public struct RequestOptions: OptionSet, Sendable {
        /// The options as a bit mask.
        public let rawValue: UInt
        /// The options that a bit mask stands for.
        public init(rawValue: UInt) { self.rawValue = rawValue }

        /// Shows no QR code: only what is attached to this machine is asked.
        public static let preferImmediatelyAvailableCredentials = Self(rawValue: 1)
    }

    /// The requests, of which one will be served.
    public let authorizationRequests: [ASAuthorizationRequest]
    /// Where keys and phones are looked for, and for how long. By default USB and NFC, with prompts on the terminal.
    public var keys = KeyAccess()
    /// The object that is told whether the requests succeeded.
    public weak var delegate: (any ASAuthorizationControllerDelegate)?
    /// If set, its prompts take the place of those in ``keys``.
    public weak var presentationContextProvider: (any ASAuthorizationControllerPresentationContextProviding)?
    private var flow: Task<Void, Never>?

    /// A controller for one or more requests.
    public init(authorizationRequests: [ASAuthorizationRequest]) { self.authorizationRequests = authorizationRequests }

    /// Starts the flow and returns. Does nothing while one is running.
    open func performRequests() { performRequests(options: []) }

    /// Starts the flow with `options`, and returns. Does nothing while one is running.
    open func performRequests(options: RequestOptions) {
        guard flow == nil else { return }
        var keys = keys
        if let anchor = presentationContextProvider?.presentationAnchor(for: self) { keys.interaction = anchor }
        let work = Flow(authorizationRequests, keys: keys, options: options)
        flow = Task {
            do {
                let authorization = try await work.run()
                flow = nil
                delegate?.authorizationController(controller: self, didCompleteWithAuthorization: authorization)
            } catch {
                flow = nil
                delegate?.authorizationController(controller: self, didCompleteWithError: error)
            }
        }
    }

    /// Stops a running flow, and the key's blinking with it. The delegate then gets `canceled`.
    open func cancel() { flow?.cancel() }
}
