import FoundationEssentials

/// Carries the requests of a ``ServerCheck`` to the server under test, one at a time.
///
/// Throw for an error of the server, such as a 5xx or a 429, which is never a right refusal. A `finish` may come with
/// no `begin` before it.
public protocol CheckDriver: Sendable {
    /// All that one browser holds, such as its cookies. It starts empty, and may be copied to replay a request.
    typealias Visitor = [String: JSONValue]

    /// Makes the account if it is new, and returns the server's reply with the options; nil if it gives none.
    /// An account's registrations use the visitor that made it.
    func beginRegistration(visitor: inout Visitor, account: String) async throws -> Data?
    /// Posts a `RegistrationResponseJSON`.
    func finishRegistration(visitor: inout Visitor, account: String, response: Data) async throws -> CheckReply
    /// Returns the server's reply with the options; nil if it has no such sign-in. An empty `account` names nobody.
    func beginSignIn(visitor: inout Visitor, account: String) async throws -> Data?
    /// Posts an `AuthenticationResponseJSON`, and says which account is now signed in.
    func finishSignIn(visitor: inout Visitor, account: String, response: Data) async throws -> CheckReply

    /// A second browser in the same state. Only a driver that keeps the state outside the visitor needs this.
    func copy(_ visitor: Visitor) async throws -> Visitor
    /// Whether the browser holds nothing that tells it from another. Only such a driver needs this, too.
    func isEmpty(_ visitor: Visitor) async throws -> Bool
}

extension CheckDriver {
    /// The visitor itself, which is a value.
    public func copy(_ visitor: Visitor) -> Visitor { visitor }
    /// Whether the visitor has no members.
    public func isEmpty(_ visitor: Visitor) -> Bool { visitor.isEmpty }
}

/// What a server made of a response.
public struct CheckReply: Sendable, Equatable {
    /// Whether the server's status says that it took the response.
    public var isAccepted: Bool
    /// The account that is signed in after a sign-in.
    public var account: String?
    /// The server's reason for a refusal, which the report shows if the refusal was wrong.
    public var message: String

    /// Makes a reply from its parts.
    public init(isAccepted: Bool, account: String? = nil, message: String = "") {
        (self.isAccepted, self.account, self.message) = (isAccepted, account, message)
    }

    /// The server took a registration.
    public static let accepted = Self(isAccepted: true)
    /// The server refused the response.
    public static let refused = Self(isAccepted: false)
    /// The server took an assertion, and signed this account in.
    public static func signedIn(_ account: String) -> Self { Self(isAccepted: true, account: account) }
}
