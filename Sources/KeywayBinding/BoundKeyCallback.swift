import FoundationEssentials

/// What binding and signing share: a challenge to sign, and a prompt to show meanwhile.
public class BoundKeyCallback: Callback, @unchecked Sendable {
    private let lastFailure = Locked<KeywayError?>(nil)

    /// The server's challenge, which goes into the JWS unchanged.
    public var challenge: String { outputText("challenge") }
    /// The prompt's heading.
    public var title: String { outputText("title") }
    /// The line under the prompt's heading.
    public var subtitle: String { outputText("subtitle") }
    /// The prompt's details.
    public var description: String { outputText("description") }
    /// The seconds that the user has.
    public var timeout: Int { output("timeout")?.lenientInt.flatMap { $0 > 0 ? $0 : nil } ?? 60 }
    /// Why the last operation failed, with the remedy; nil if it succeeded.
    public var failure: KeywayError? { lastFailure.value }

    /// Answers with a JWS that was made elsewhere.
    public func setJws(_ jws: String) {
        setInput(JSONValue(jws), suffix: "jws")
        observer = nil
    }

    /// Answers with the name of an outcome, such as a custom one that the node lists.
    public func setClientError(_ outcome: String) { setInput(JSONValue(outcome), suffix: "clientError") }

    var serverPrompt: Prompt { Prompt(title: title, subtitle: subtitle, description: description) }

    func configuration(preset: (DeviceBindingConfig) -> Void = { _ in }) -> DeviceBindingConfig {
        BindingModule.configuration { config in
            config.timeout = timeout
            config.keys = context?.keys ?? config.keys
            preset(config)
        }
    }

    /// A JWS, and what follows the journey once the step is submitted.
    typealias Answer = (jws: String, observer: (any JourneyObserver)?)

    /// Runs an operation that gives a JWS, and puts that or the `clientError` into the callback.
    func answer(_ config: DeviceBindingConfig, with operation: @Sendable (StepContext) async throws -> Answer) async
        -> Result<JSONValue, any Error>
    {
        do {
            guard !challenge.isEmpty else { throw KeywayError(.invalidInput, "the \(type) has no challenge") }
            let answer = try await operation(requireContext())
            setJws(answer.jws)
            observer = answer.observer
            setClientError("")
            lastFailure.withLock { $0 = nil }
            return .success(json)
        } catch {
            let cause = (error as? DeviceBindingStatus)?.keywayError ?? KeywayError(error)
            var status = error as? DeviceBindingStatus ?? DeviceBindingStatus(cause)
            // The Device Binding node has no ClientNotRegistered outcome.
            if status == .clientNotRegistered, self is DeviceBindingCallback { status = .abort }
            config.logger?.warn("\(type) failed as \(status.clientError): \(cause)")
            setJws("")
            setClientError(status.clientError)
            lastFailure.withLock { $0 = cause }
            return .failure(status)
        }
    }

    /// Runs the part of an operation that waits for the user, and ends it at the timeout.
    func inTime<Value: Sendable>(_ config: DeviceBindingConfig, _ work: @escaping @Sendable () async throws -> Value)
        async throws -> Value
    {
        // The search for a security key has the same timeout. Wait half a second longer, so that its "no key was
        // attached" is reported in place of a bare timeout.
        let limit =
            config.keys.timeout.map { min($0, .seconds(86_400)) + .milliseconds(500) } ?? .seconds(config.timeout)
        do {
            return try await withDeadline(.now + min(max(limit, .zero), .seconds(86_400)), work)
        } catch let error as KeywayError where error.code == .timedOut {
            throw KeywayError(.timedOut, "the bound key was not released in time", remedy: "try again")
        }
    }

    /// What goes into the JWS. Call it after the user has answered, so that a slow answer does not expire the JWS.
    func parameters(
        for key: UserKey, pair: KeyPair, applicationId: String, claims: [String: JSONValue] = [:],
        config: DeviceBindingConfig
    ) -> SigningParameters {
        SigningParameters(
            keyPair: pair, userKey: key, challenge: challenge, applicationId: applicationId,
            issueTime: config.issueTime(), notBeforeTime: config.notBeforeTime(),
            expiration: config.expirationTime(min(config.timeout, 86_400)), customClaims: claims,
            isBinding: self is DeviceBindingCallback)
    }
}

extension DeviceBindingConfig {
    /// The `iss` claim, given the one that the user's key was bound with.
    func issuer(boundAs stored: String?) -> String {
        applicationId ?? stored ?? ProcessInfo.processInfo.processName
    }
}
