/// Where a journey stands: a ``ContinueNode``, a ``SuccessNode``, an ``ErrorNode`` or a ``FailureNode``.
public protocol Node: Sendable {
    /// What the server asks for. A node that ends the journey has none.
    var callbacks: [Callback] { get }
    /// Submits the step. A node that ends the journey gives itself.
    func next() async -> any Node
}

extension Node {
    /// None.
    public var callbacks: [Callback] { [] }
    /// This node.
    public func next() async -> any Node { self }
}

/// The user has authenticated.
public struct SuccessNode: Node, CustomStringConvertible {
    /// The server's whole answer, which holds the token.
    public let input: JSONValue

    /// The new session. Its value is empty with `noSession`, and when an existing session was accepted as it is.
    public var session: Session { Session(value: input["tokenId"]?.string ?? "") }
    /// Where a browser would go next.
    public var successUrl: String? { input["successUrl"]?.string }
    /// The realm's path, such as `/alpha`.
    public var realm: String? { input["realm"]?.string }
    /// Leaves the token out.
    public var description: String { "SuccessNode" }
}

/// The server said no, as to a wrong password or an expired journey.
public struct ErrorNode: Node {
    /// The HTTP status.
    public let status: Int
    /// The server's message.
    public let message: String
    /// The server's whole answer.
    public let input: JSONValue
    /// The refusal with a code and a remedy.
    public let error: KeywayError

    init(_ reply: Reply, error: KeywayError) {
        (status, message, input, self.error) = (reply.status, reply.message, reply.body, error)
    }
}

/// The journey could not go on: the server was out of reach, failed, or made no sense.
public struct FailureNode: Node {
    /// What went wrong.
    public let cause: KeywayError

    init(_ cause: KeywayError) { self.cause = cause }
}
