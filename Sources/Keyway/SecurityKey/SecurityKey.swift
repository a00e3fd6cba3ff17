/// A security key that was found. It is opened for each use, and closed again.
public struct SecurityKey: Sendable {
    /// The key's name and place.
    public let description: AuthenticatorDescription
    /// Opens the link, on the thread that will use it.
    let connect: @Sendable (Waiter) throws -> any Link

    package init(_ description: AuthenticatorDescription, connect: @escaping @Sendable (Waiter) throws -> any Link) {
        self.description = description
        self.connect = connect
    }

    /// Asks the key what it can do. It needs no touch and no PIN.
    public func info() async throws -> KeyInfo {
        try await withSession(in: Ceremony(interaction: ScriptedInteraction(), timeout: .seconds(15))) { try $0.info }
    }

    /// Cancelling the task stops whatever the key is waiting for.
    func withSession<Value: Sendable>(
        in ceremony: Ceremony, _ body: @Sendable (isolated KeySession) async throws -> Value
    ) async throws -> Value {
        let stop = try Wakeup()
        return try await withTaskCancellationHandler {
            try await KeySession(self, ceremony: ceremony, stop: stop).run(body)
        } onCancel: {
            stop.raise()
        }
    }
}

extension SecurityKey: Authenticator {
    package func makeCredential(_ request: CreationRequest, in ceremony: Ceremony) async throws -> CreationResult {
        try await withSession(in: ceremony) { try await $0.makeCredential(request) }
    }

    package func getAssertion(_ request: AssertionRequest, in ceremony: Ceremony) async throws -> AssertionResult {
        try await withSession(in: ceremony) { try await $0.getAssertion(request) }
    }
}
