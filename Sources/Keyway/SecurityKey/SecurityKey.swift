/// A security key that was found. Nothing is held open: each call opens the key, and closes it again.
public struct SecurityKey: Sendable {
    /// The key's name and place.
    public let description: AuthenticatorDescription
    /// Opens the link, on the thread that will use it.
    let connect: @Sendable (Waiter) throws -> any Link

    package init(_ description: AuthenticatorDescription, connect: @escaping @Sendable (Waiter) throws -> any Link) {
        self.description = description
        self.connect = connect
    }
}
