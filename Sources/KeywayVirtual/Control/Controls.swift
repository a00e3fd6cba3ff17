/// The state of a key that a test sets or reads: whether it is plugged in, what the user does, the injected faults and
/// the log.
///
/// The lock is never held while a command waits, so a test can change the state at any time.
final class Controls: Sendable {
    struct State {
        /// A number that changes each time the key is plugged in; nil while it is out.
        var insertion: Int? = 0
        var insertionCount = 0
        /// The session of this process's clients. It is nil until a new key is first used, which starts its reset window.
        var session: ClientSession?
        /// How far the key's clock has been moved on.
        var clockLead = Duration.zero

        var presence = VirtualKey.Presence.approve
        var hasUnusedTouch = false
        var fingerMatches = true
        /// The account that the user picks when a client offers several.
        var pickedAccount: String?
        var faults: [VirtualKey.Fault] = []
        /// The names of the faults that have struck the current command.
        var struck: [String] = []

        /// Whether a client holds the key's ``ExclusiveAccess``.
        var isTaken = false
        /// What the current command is waiting for, if it is.
        var stall: CTAPHID.Progress?
        /// A U2F key blinks for a moment after each request that lacked a touch.
        var blinksUntil: ContinuousClock.Instant?
        var counts = VirtualKey.Counts()
        var log: [VirtualKey.LogEntry] = []

        /// Whether the user approves; nil while they do nothing.
        mutating func takeGesture() -> Bool? {
            guard presence == .wait else { return presence == .approve }
            defer { hasUnusedTouch = false }
            return hasUnusedTouch ? true : nil
        }
    }

    private let state = Locked(State())
    private let watchers = Locked<[ObjectIdentifier: Wakeup]>([:])

    /// The key's own time, which a test can move on.
    var now: ContinuousClock.Instant { .now + inspect { $0.clockLead } }
    var insertion: Int? { inspect { $0.insertion } }

    /// Reads or changes the state without waking any ``Watch``.
    func inspect<Value, Failure>(_ body: (inout State) throws(Failure) -> Value) throws(Failure) -> Value {
        try state.withLock(body)
    }

    /// Changes the state, and wakes every ``Watch``.
    @discardableResult
    func change<Value>(_ body: (inout State) -> Value) -> Value {
        defer { for wakeup in watchers.value.values { wakeup.raise() } }
        return state.withLock(body)
    }

    func plug() {
        change { state in
            guard state.insertion == nil else { return }
            state.insertionCount += 1
            state.insertion = state.insertionCount
            state.session = ClientSession(PowerCycle(since: .now + state.clockLead))
        }
    }

    func unplug() { change { ($0.insertion, $0.session, $0.hasUnusedTouch, $0.blinksUntil) = (nil, nil, false, nil) } }

    /// Powers the key if it is not yet, and returns the session of this process's clients. The sessions of served
    /// clients share its power cycle.
    @discardableResult
    func powerUp() -> ClientSession {
        inspect { state in
            let session = state.session ?? ClientSession(PowerCycle(since: .now))
            state.session = session
            return session
        }
    }

    func watch() throws -> Watch { try Watch(watchers) }

    /// Waits until no other client has the key, and takes it. With `givesUpIfWaiting`, it returns nil as soon as that
    /// client's command waits for a touch or a delay, so that the caller can answer "channel busy".
    func takeAccess(waiter: Waiter, givesUpIfWaiting: Bool) throws -> ExclusiveAccess? {
        var watch: Watch?
        while true {
            watch?.clear()
            let (wasTaken, isStalled) = inspect { state in
                defer { state.isTaken = true }
                return (state.isTaken, state.stall != nil)
            }
            guard wasTaken else { return ExclusiveAccess(self) }
            if isStalled, givesUpIfWaiting { return nil }
            if let watch { try waiter.wait(for: watch.descriptor) } else { watch = try self.watch() }
        }
    }
}

/// One client's hold on a key, until the last reference goes.
final class ExclusiveAccess {
    private let controls: Controls

    fileprivate init(_ controls: Controls) { self.controls = controls }

    deinit { controls.change { $0.isTaken = false } }
}

/// A descriptor that becomes readable when the controls change. Clear it, then look at them, then wait for it.
final class Watch {
    private let wakeup: Wakeup
    private let watchers: Locked<[ObjectIdentifier: Wakeup]>

    fileprivate init(_ watchers: Locked<[ObjectIdentifier: Wakeup]>) throws {
        let wakeup = try Wakeup()
        (self.wakeup, self.watchers) = (wakeup, watchers)
        watchers.withLock { $0[ObjectIdentifier(wakeup)] = wakeup }
    }

    deinit { watchers.withLock { $0[ObjectIdentifier(wakeup)] = nil } }

    var descriptor: Int32 { wakeup.descriptor }

    func clear() { wakeup.clear() }
}
