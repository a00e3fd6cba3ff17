/// The world around a key: its plug, the user's hand, the faults in store, and a record of what happened.
///
/// The lock is never held while a command waits, so a test can reach in at any time.
final class Controls: Sendable {
    struct State {
        /// Which plugging-in this is; nil while the key is out.
        var insertion: Int? = 0
        var insertionCount = 0
        /// That of this process's clients. A new key gets its power when it is first used.
        var session: Session?
        var clockLead = Duration.zero

        var presence = VirtualKey.Presence.approve
        var hasUnusedTouch = false
        var fingerMatches = true
        /// The account that the user picks when a client offers several.
        var pickedAccount: String?
        var faults: [VirtualKey.Fault] = []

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

    /// For what no watcher needs to hear of.
    func inspect<Value, Failure>(_ body: (inout State) throws(Failure) -> Value) throws(Failure) -> Value {
        try state.withLock(body)
    }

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
            state.session = Session(Power(since: .now + state.clockLead))
        }
    }

    func unplug() { change { ($0.insertion, $0.session, $0.hasUnusedTouch, $0.blinksUntil) = (nil, nil, false, nil) } }

    /// The session of this process's clients, whose power the socket and USB share.
    @discardableResult
    func powerUp() -> Session {
        inspect { state in
            let session = state.session ?? Session(Power(since: .now))
            state.session = session
            return session
        }
    }

    func watch() throws -> Watch { try Watch(watchers) }

    /// Waits until no other client has the key. If `yieldsToStall`, it is nil once that client's command has to wait.
    func takeTurn(waiter: Waiter, yieldsToStall: Bool) throws -> Turn? {
        var watch: Watch?
        while true {
            watch?.clear()
            let (wasTaken, isStalled) = inspect { state in
                defer { state.isTaken = true }
                return (state.isTaken, state.stall != nil)
            }
            guard wasTaken else { return Turn(self) }
            if isStalled, yieldsToStall { return nil }
            if let watch { try waiter.wait(for: watch.descriptor) } else { watch = try self.watch() }
        }
    }
}

/// One client's hold on a key, until the last reference goes.
final class Turn {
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
