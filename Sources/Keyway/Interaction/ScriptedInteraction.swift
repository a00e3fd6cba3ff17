/// Fixed answers, for scripts and tests. It shows nothing, and keeps the events for a test to look at.
///
/// It guards the key: a PIN that was refused is never given again, nor one when fewer than three tries remain.
public final class ScriptedInteraction: UserInteraction, AccountNaming {
    private let pin: String?
    private let wasRefused = Locked(false)
    package let wantedAccount: String?
    private let log = Locked<[InteractionEvent]>([])
    private static let logLimit = 1000

    /// `account` is a name, a display name or a base64url user id.
    public init(pin: String? = nil, account: String? = nil) {
        self.pin = pin
        wantedAccount = account
    }

    /// The latest thousand events, oldest first.
    public var events: [InteractionEvent] { log.value }

    /// Records the event.
    public func notify(_ event: InteractionEvent) {
        log.withLock { log in
            if log.count == Self.logLimit { log.removeFirst() }
            log.append(event)
        }
        if event.kind == .wrongPIN { wasRefused.withLock { $0 = true } }
    }

    /// The PIN, where it is safe to try.
    public func pin(for request: PINRequest) async throws -> String? {
        guard let pin, !request.isRetry else { return nil }
        if wasRefused.value {
            throw KeywayError(.wrongPIN, "the given PIN was refused before, so it was not sent again")
        }
        if let tries = request.triesLeft, tries < 3 {
            throw KeywayError(
                .pinRequired,
                "the given PIN was not sent: \(request.authenticator) has fewer than 3 tries left (\(tries))",
                remedy: "type the PIN at a terminal once; the right one restores all tries")
        }
        return pin
    }
}

/// An interaction that was told beforehand which account to use. Unlike a choice, that holds when the key has only one.
package protocol AccountNaming {
    var wantedAccount: String? { get }
}

extension Account {
    /// For options that no server made. The same name is the same account, as on a server; it is hashed because a key
    /// gives the id to anyone who asks.
    package static func madeUpID(for name: String) throws -> Bytes { try Crypto.sha256(Bytes(name.utf8)) }
}

extension [Account] {
    /// The one account that `name` means.
    package func named(_ name: String, at relyingPartyID: String) throws -> Account {
        // An id that follows from the name still tells, where the key withholds the name.
        let derivedIDs = [Bytes(name.utf8), try Account.madeUpID(for: name)]
        let tests: [(Account) -> Bool] = [
            { $0.name == name }, { $0.id.base64URL == name }, { $0.displayName == name },
            { derivedIDs.contains($0.id.octets) },
        ]
        guard let matches = tests.lazy.map({ filter($0) }).first(where: { !$0.isEmpty }) else {
            let namesAreHidden = allSatisfy { $0.name.isEmpty && $0.displayName.isEmpty }
            throw KeywayError(
                .noCredential, "the key has no account \(name.quoted) for \(relyingPartyID); it has \(listing)",
                remedy: namesAreHidden
                    ? "a key shows names only once its PIN is given, so choose by one of these ids" : nil)
        }
        guard let match = matches.first, matches.count == 1 else { throw matches.choiceNeeded(at: relyingPartyID) }
        return match
    }

    func choiceNeeded(at relyingPartyID: String) -> KeywayError {
        KeywayError(
            .accountChoiceNeeded, "several accounts match for \(relyingPartyID): \(listing)",
            remedy: "name one with --account")
    }

    /// A label for each, with the id added where two would read the same.
    package var labels: [String] {
        let counts = Dictionary(map { ($0.label, 1) }, uniquingKeysWith: +)
        return map { counts[$0.label] == 1 ? $0.label : "\($0.label) (\($0.id.base64URL))" }
    }

    private var listing: String { labels.joined(separator: ", ") }
}
