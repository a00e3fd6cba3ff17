internal import KeywayStorage

extension VirtualKey {
    /// What the imagined user does when the key asks for a touch or a finger.
    public enum Presence: String, Sendable {
        /// The user touches the key as soon as it asks.
        case approve
        /// Refuses at once. U2F has no way to refuse, so there the touch never comes.
        case deny
        /// Does nothing until ``VirtualKey/touch()``. The key gives up after its profile's time, by default 30 seconds.
        case wait
    }

    /// What the user does when asked for a touch; at first, ``Presence/approve``. A change reaches a waiting command.
    public var presence: Presence {
        get { controls.inspect { $0.presence } }
        set { controls.change { ($0.presence, $0.hasUnusedTouch) = (newValue, false) } }
    }

    /// Whether the key recognises the user's finger; at first, true.
    public var fingerMatches: Bool {
        get { controls.inspect { $0.fingerMatches } }
        set { controls.change { $0.fingerMatches = newValue } }
    }

    /// Whether a real key would be blinking now.
    public var isWaitingForTouch: Bool {
        let now = controls.now
        return controls.inspect { $0.stall == .presenceNeeded || $0.blinksUntil ?? now > now }
    }

    /// Touches the key once, under ``Presence/wait``. A touch that comes early is kept for the next request.
    public func touch() { controls.change { $0.hasUnusedTouch = true } }

    /// Whether the key is plugged in; at first, true.
    public var isPlugged: Bool { controls.insertion != nil }

    /// Plugs the key in. That lifts the block after three wrong PINs, and allows a reset for ten seconds.
    public func plug() { controls.plug() }

    /// Pulls the key out. A command in progress gets no answer.
    public func unplug() { controls.unplug() }

    /// Moves the key's clock on, by up to a year, so that time-outs, PIN tokens and the reset window run out at once.
    public func advanceClock(by duration: Duration) {
        controls.change { $0.clockLead += min(max(duration, .zero), .seconds(365 * 86400)) }
    }

    /// Adds a fault to those that are waiting to strike.
    public func inject(_ fault: Fault) { controls.change { $0.faults.append(fault) } }

    /// Drops the faults that have not struck.
    public func clearFaults() { controls.change { $0.faults = [] } }

    /// The commands that have ended, oldest first. At least the last 10,000 are kept.
    public var log: [LogEntry] { controls.inspect { $0.log } }

    /// How many touches, fingers and PINs the key has taken.
    public var counts: Counts { controls.inspect { $0.counts } }

    /// Empties ``log`` and zeroes ``counts``.
    public func clearLog() { controls.change { ($0.log, $0.counts) = ([], Counts()) } }
}
