extension Selection {
    /// One insertion of one authenticator. It means nothing, and is never used again.
    typealias KeyID = Int

    /// What is fixed for a whole ceremony. Sources are numbered from zero, and the fallback comes after them.
    struct Rules {
        var sourceCount = 1
        var hasFallback = false
        /// The sources that offer a phone, which is never attached.
        var phoneSources: Set<Int> = []
        var waitsForKey = false
        var isInteractive = false
        /// Whether a card that is on its reader from the start is passed over until it is tapped again.
        var needsFreshTap = false

        var fallbackSource: Int { sourceCount }
        var hasOneSource: Bool { sourceCount == 1 && !hasFallback }
    }

    enum Event: Equatable {
        case started, cancelled
        case arrived(KeyID, source: Int, isCard: Bool = false)
        case left(KeyID)
        /// Follows the arrivals and departures that a scan showed.
        case scanned(source: Int, problem: KeywayError? = nil)
        case prepared(KeyID, Readiness)
        case touched(KeyID)
        case succeeded(KeyID)
        /// The attempt has ended and the key is closed. `gotPIN` says whether the user gave a PIN for it.
        case failed(KeyID, KeywayError, gotPIN: Bool = false)
        case timerFired(Timer)
    }

    enum Effect: Equatable {
        case scan(Int)
        /// Scan each source again whenever it changes.
        case watchSources
        case startTimer(Timer)
        case prepare(KeyID)
        case askForTouch(KeyID)
        case perform(KeyID, isPINRetry: Bool)
        case cancel(KeyID)
        /// The key is gone, so whatever a scan finds in its place is a new arrival.
        case forget(KeyID)
        case tell(Notice)
        case finish(Outcome)
    }

    enum Timer {
        /// Hot-plug is set up only after this, since most ceremonies on a virtual key are over sooner.
        case watch
        /// How long a slow key or source may keep the others waiting.
        case patience
        case deadline
    }

    enum Notice: Equatable {
        case insertKey, holdCard, tapAgain, usingFallback
        case cannotSearch(KeywayError)
        case phoneUnusable(KeywayError)
        case useAnotherKey(KeywayError)
    }

    enum Outcome: Equatable {
        case success(KeyID)
        case failure(KeywayError)
        case noKey
    }
}
