extension Selection {
    /// An opaque id for one insertion of one authenticator. A key that is plugged in again gets a new one.
    typealias KeyID = Int

    /// What is fixed for a whole ceremony. Sources are numbered from zero, and the fallback comes after them.
    struct Rules {
        var sourceCount = 1
        var hasFallback = false
        /// The sources that offer a phone. They always list one, so a listing does not show that a device is there.
        var phoneSources: Set<Int> = []
        /// Whether an absent key is waited for until the deadline.
        var waitsForKey = false
        /// Whether a person can answer prompts.
        var isInteractive = false
        /// Whether a card that is on its reader from the start is passed over until it is tapped again.
        var needsFreshTap = false

        var fallbackSource: Int { sourceCount }
        var hasOneSource: Bool { sourceCount == 1 && !hasFallback }
    }

    /// What sources, attempts and timers report.
    enum Event: Equatable {
        case started, cancelled
        case arrived(KeyID, source: Int, isCard: Bool = false)
        case left(KeyID)
        /// A scan has ended. It comes after the `arrived` and `left` events of that scan.
        indirect case scanned(source: Int, problem: KeywayError? = nil)
        case prepared(KeyID, Readiness)
        case touched(KeyID)
        case succeeded(KeyID)
        /// The attempt has ended and the key is closed. `gotPIN` says whether the user gave a PIN for it.
        indirect case failed(KeyID, KeywayError, gotPIN: Bool = false)
        case timerFired(Timer)
    }

    /// What the driver is to do.
    enum Effect: Equatable {
        case scan(Int)
        /// Scan each source again whenever it changes.
        case watchSources
        case startTimer(Timer)
        /// Open the key, and probe it without the user.
        case prepare(KeyID)
        /// Make the key blink: by the request itself if that needs no PIN, or else by authenticatorSelection.
        case askForTouch(KeyID)
        /// Complete the ceremony on this key. `isPINRetry` says that another key was given a PIN before.
        case perform(KeyID, isPINRetry: Bool)
        case cancel(KeyID)
        /// The key is gone, so whatever a scan finds in its place is a new arrival.
        case forget(KeyID)
        case tell(Notice)
        case finish(Outcome)
    }

    enum Timer {
        /// Delays watching for hot-plug, which most ceremonies on a virtual key are too short to need.
        case watch
        /// How long a slow key or source may keep the others waiting.
        case patience
        case deadline
    }

    /// What to tell the user. `Ceremony.tell` has the words.
    enum Notice: Equatable {
        case insertKey, holdCard, tapAgain, usingFallback
        indirect case cannotSearch(KeywayError)
        indirect case phoneUnusable(KeywayError)
        indirect case useAnotherKey(KeywayError)
    }

    enum Outcome: Equatable {
        case success(KeyID)
        indirect case failure(KeywayError)
        case noKey
    }
}
