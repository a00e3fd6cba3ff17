import FoundationEssentials

/// A request to approve a sign-in or a transaction. It has been verified, and its texts are safe to print.
public final class PushChallenge: Sendable, CustomStringConvertible {
    /// What the user is asked to approve.
    public enum TransactionType: String, Sendable {
        /// The user is asked to approve a sign-in.
        case login = "LOGIN"
        /// A request that another app made on the user's behalf.
        case ciba = "CIBA"
    }

    /// An answer that the user gave before ``PushChallenge/resolve(fallsBackToPossession:isolation:onRemediation:)``.
    public enum UserResponse: Sendable {
        /// The user has not answered yet, so `resolve` asks.
        case userNotResponded
        /// The user approved.
        case userApproved
        /// The user denied.
        case userDenied
    }

    /// The enrollment that the challenge is for.
    public let enrollment: AuthenticatorEnrollment
    /// Okta's id of the request.
    public let transactionId: String
    /// Whether the challenge is for a sign-in or a CIBA request.
    public let transactionType: TransactionType
    /// When the org made the challenge.
    public let transactionTime: Date
    /// When the org stops taking an answer.
    public let expirationTime: Date
    /// The challenge's issuer: the org, or one of its authorization servers.
    public let originURL: URL?
    /// The app that is being signed in to.
    public let appInstanceName: String?
    /// Where the request seems to come from.
    public let clientLocation: String?
    /// The operating system that the request seems to come from.
    public let clientOS: String?
    /// What a CIBA request is about. Show it to the user.
    public let cibaBindingMessage: String?
    /// Whether the org wants user verification with an approval.
    public let userVerification: Requirement
    /// Whether Keyway can approve the challenge. One that asks the user to pick a number can only be denied, because
    /// Okta has not published the form of that answer.
    public let canBeApproved: Bool

    let claims: JSONValue
    let verificationURL: String
    /// `expirationTime`, and the clock skew that was allowed.
    let deadline: Date
    /// Whether an answer may have reached the org.
    let wasAnswered = Locked(false)
    private let response = Locked(UserResponse.userNotResponded)

    /// Set it to skip the consent step, when the user has already answered this very challenge.
    public var userResponse: UserResponse {
        get { response.value }
        set { response.withLock { $0 = newValue } }
    }

    /// Whether it is too late to answer.
    public var isExpired: Bool { deadline <= Date() }

    /// Whether there is still time, and no answer can have reached the org.
    package var awaitsAnswer: Bool { !isExpired && !wasAnswered.value }

    /// The kind and the id.
    public var description: String { "\(transactionType.rawValue) \(transactionId)" }

    init(
        verifying token: ChallengeToken, for enrollment: AuthenticatorEnrollment, skew: ClockSkew,
        receipt: ContinuousClock.Instant = .now
    ) async throws {
        (transactionTime, expirationTime) = try token.checkTimes(skew: skew)
        try await token.verify(for: enrollment.record, keys: enrollment.installation.orgKeys, receipt: receipt)
        let claims = token.claims
        guard let id = claims["transactionId"]?.string, claims["nonce"]?.string != nil,
            let url = claims["verificationUri"]?.string, let context = claims["challengeContext"]?.dictionary
        else { throw ChallengeToken.untrusted("lacks its id, nonce or context") }
        self.enrollment = enrollment
        self.claims = claims
        verificationURL = url
        deadline = expirationTime + skew.late
        transactionId = id.printable
        transactionType = context["transactionType"] == "CIBA" ? .ciba : .login
        originURL = claims["iss"]?.string.flatMap { URL(string: $0) }
        appInstanceName = claims["appInstanceName"]?.string?.printable
        clientLocation = context["clientLocation"]?.string?.printable
        clientOS = context["clientOS"]?.string?.printable
        cibaBindingMessage = context["bindingMessage"]?.string.map { (Self.percentDecoded($0) ?? $0).printable }
        userVerification =
            claims["userVerification"]?.string.flatMap { Requirement(rawValue: $0.lowercased()) } ?? .discouraged
        let blanks: [JSONValue] = [.null, [], ""]
        canBeApproved = ["challengeTextItems", "challengeItems", "challengeTextToVerify"].allSatisfy {
            blanks.contains(context[$0] ?? .null) && blanks.contains(claims[$0] ?? .null)
        }
    }

    /// Runs `work`, and withdraws it when the challenge expires.
    package func beforeExpiry<Value: Sendable>(_ work: @escaping @Sendable () async throws -> Value) async throws
        -> Value
    {
        guard !isExpired else { throw ChallengeToken.expired }
        let end = ContinuousClock.now + .seconds(min(deadline.timeIntervalSinceNow, 86_400))
        do {
            return try await withDeadline(end, work)
        } catch let error as KeywayError where error.code == .timedOut && .now > end - .seconds(1) {
            throw ChallengeToken.expired
        }
    }

    /// Undoes percent-encoding. Nil for text that is not percent-encoded, such as `50% off`.
    private static func percentDecoded(_ text: String) -> String? {
        var (reader, decoded) = (ByteReader(Bytes(text.utf8)), Bytes())
        while let byte = reader.byte() {
            let escape = byte == UInt8(ascii: "%")
            let next = escape ? reader.bytes(2).flatMap { Bytes(hex: String(decoding: $0, as: UTF8.self)) } : [byte]
            guard let next else { return nil }
            decoded += next
        }
        return String(validating: decoded, as: UTF8.self)
    }
}

/// A name that Okta's SDK gives ``PushChallenge``.
public typealias ChallengeProtocol = PushChallenge
/// A name that Okta's SDK gives ``PushChallenge``.
public typealias PushChallengeProtocol = PushChallenge
/// A name that Okta's SDK gives ``PushChallenge``.
///
/// As there, a cast does not tell CIBA from a sign-in; ``PushChallenge/transactionType`` does.
public typealias CIBAChallengeProtocol = PushChallenge
