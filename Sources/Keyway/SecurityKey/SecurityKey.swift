/// A security key that was found. It is opened for each use, and closed again.
package struct SecurityKey: Sendable {
    /// The key's name and place.
    package let description: AuthenticatorDescription
    package let insertion: String
    /// Opens the link, on the thread that will use it.
    package let connect: @Sendable (Waiter) throws -> any Link

    package init(
        _ description: AuthenticatorDescription, insertion: String = "",
        connect: @escaping @Sendable (Waiter) throws -> any Link
    ) {
        (self.description, self.insertion, self.connect) = (description, insertion, connect)
    }

    /// Asks the key what it can do. It needs no touch and no PIN.
    package func info() async throws -> KeyInfo {
        try await withSession(in: Ceremony(interaction: ScriptedInteraction(), timeout: .seconds(15))) { try $0.info }
    }

    /// Cancelling the task stops whatever the key is waiting for.
    func withSession<Value: Sendable>(
        in ceremony: Ceremony, _ body: @Sendable (isolated KeySession) async throws -> Value
    ) async throws -> Value {
        let session = try KeySession(self, ceremony: ceremony)
        return try await withTaskCancellationHandler {
            try await session.openOnceHeld()
            return try await session.run { session in
                defer { session.close() }
                return try await body(session)
            }
        } onCancel: {
            session.stop.raise()
        }
    }
}
