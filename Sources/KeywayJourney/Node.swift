/// Where a journey stands: a ``ContinueNode``, a ``SuccessNode``, an ``ErrorNode`` or a ``FailureNode``.
public protocol Node: Sendable {
    /// What the server asks for. A node that ends the journey has none.
    var callbacks: [Callback] { get }
    /// Submits the step. A node that ends the journey gives itself.
    func next() async -> any Node
}

extension Node {
    /// Empty, since a node that ends the journey asks for nothing.
    public var callbacks: [Callback] { [] }
    /// Gives this node, since the journey has ended.
    public func next() async -> any Node { self }

    /// Submits the step, and calls `completion` on the main actor with exactly one of: the session of a journey that
    /// has succeeded, its next step, or a `KeywayError`. Cancel the task to end the request.
    @discardableResult
    public func next(
        completion: @escaping @MainActor (_ session: Session?, _ node: ContinueNode?, _ error: (any Error)?) -> Void
    ) -> Task<Void, Never> {
        Task {
            let node = await next()
            let error = (node as? ErrorNode)?.error ?? (node as? FailureNode)?.cause
            await completion((node as? SuccessNode)?.session, node as? ContinueNode, error)
        }
    }
}

/// The user has authenticated.
public struct SuccessNode: Node, CustomStringConvertible {
    /// The server's whole answer, which holds the token.
    public let input: JSONValue
    var journey: Journey?

    /// The session in force: the new one, or an existing one that the server accepted. Its value is empty with
    /// `noSession`.
    public var session: Session { Session(value: input["tokenId"]?.string ?? "") }
    /// Where a browser would go next.
    public var successUrl: String? { input["successUrl"]?.string }
    /// The realm's path, such as `/alpha`.
    public var realm: String? { input["realm"]?.string }
    /// The type's name, without the token.
    public var description: String { "SuccessNode" }
}

extension SuccessNode: CustomReflectable {
    /// Has no children, so that `dump` shows no token.
    public var customMirror: Mirror { Mirror(self, children: []) }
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

extension ErrorNode: CustomStringConvertible, CustomReflectable {
    /// The status and the message, without ``input``, in which the server may quote a password.
    public var description: String { "ErrorNode(status: \(status), message: \(message.printable.quoted))" }
    /// Has the status and the message, so that `dump` does not show ``input``.
    public var customMirror: Mirror { Mirror(self, children: ["status": status, "message": message]) }
}

/// The journey could not go on: the server was out of reach, failed, or made no sense.
public struct FailureNode: Node {
    /// The error that ended the journey.
    public let cause: KeywayError

    init(_ cause: KeywayError) { self.cause = cause }
}
