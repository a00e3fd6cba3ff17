/// Fixed answers, for scripts and tests. It shows nothing, and keeps the events for a test to look at.
///
/// It guards the key: a PIN that was refused is never given again, nor one when fewer than three tries remain.
public final class ScriptedInteraction: UserInteraction {
    /// The account that was given.
    public let wantedAccount: String?
    private let pin: Secret?
    private let wasRefused = Locked(false)
    private let log = Locked<[InteractionEvent]>([])
    private static let logLimit = 1000

    /// `account` is a name, a display name or a base64url user id.
    public init(pin: String? = nil, account: String? = nil) {
        self.pin = pin.map { Secret($0.utf8) }
        wantedAccount = account
    }

    /// Whether a PIN was given.
    public var hasStoredPIN: Bool { pin != nil }

    /// The latest thousand events, oldest first.
    public var events: [InteractionEvent] { log.value }

    /// Adds the event to ``events``, and shows nothing.
    public func notify(_ event: InteractionEvent) {
        log.withLock { log in
            if log.count == Self.logLimit { log.removeFirst() }
            log.append(event)
        }
        if event.kind == .wrongPIN { wasRefused.withLock { $0 = true } }
    }

    /// The PIN, once in each ceremony, and only where it is safe to try.
    public func pin(for request: PINRequest) async throws -> String? {
        if request.followsWrongPIN { wasRefused.withLock { $0 = true } }
        guard let pin, !request.isRetry else { return nil }
        if wasRefused.value {
            throw KeywayError(.wrongPIN, "the given PIN was refused before, so it was not sent again")
        }
        if let reason = request.reasonToWithhold {
            throw KeywayError(
                .pinRequired, "the given PIN was not sent: \(reason)",
                remedy: Remedy(
                    "type the PIN at a prompt once; the right one restores all tries",
                    hint:
                        "type the PIN at a terminal once, with no PIN file or variable; the right one restores all tries"
                ),
                fact: .pinWithheld)
        }
        return String(decoding: pin.exposed, as: UTF8.self)
    }

    /// The account that was given, if one was. Throws if it is not among `accounts`, or fits several.
    public func chooseAccount(from accounts: [Account], relyingPartyID: String) async throws -> Account? {
        try wantedAccount.map { try accounts.named($0, at: relyingPartyID) }
    }
}
