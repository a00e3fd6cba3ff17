import Dispatch

/// Runs an action at an instant, unless it is cancelled first.
///
/// All alarms share one timer, which is set again only for an alarm that comes before its next firing. Most alarms are
/// cancelled within moments, and a timer for each would wake Dispatch's thread twice for nothing.
package struct Alarm: Sendable {
    private struct Schedule {
        var pending: [Int: (due: ContinuousClock.Instant, action: @Sendable () -> Void)] = [:]
        var lastID = 0
        private var nextFiring: ContinuousClock.Instant?
        private let timer = DispatchSource.makeTimerSource()

        init() {
            timer.setEventHandler { for action in Alarm.schedule.withLock({ $0.takeDueActions() }) { action() } }
            timer.activate()
        }

        mutating func fire(noLaterThan instant: ContinuousClock.Instant) {
            if let nextFiring, nextFiring <= instant { return }
            nextFiring = instant
            timer.schedule(deadline: .now() + min(max((instant - .now) / .seconds(1), 0), 1e9))
        }

        private mutating func takeDueActions() -> [@Sendable () -> Void] {
            let now = ContinuousClock.now
            let due = pending.filter { $0.value.due <= now }
            for id in due.keys { pending[id] = nil }
            nextFiring = nil
            if let next = pending.values.map(\.due).min() { fire(noLaterThan: next) }
            return due.values.map(\.action)
        }
    }

    private static let schedule = Locked(Schedule())
    private let id: Int

    /// `action` must not block, since other alarms wait for it.
    package init(at due: ContinuousClock.Instant, _ action: @escaping @Sendable () -> Void) {
        id = Self.schedule.withLock { schedule in
            schedule.lastID += 1
            schedule.pending[schedule.lastID] = (due, action)
            schedule.fire(noLaterThan: due)
            return schedule.lastID
        }
    }

    /// An action that is already due may still run.
    package func cancel() { _ = Self.schedule.withLock { $0.pending.removeValue(forKey: id) } }
}
