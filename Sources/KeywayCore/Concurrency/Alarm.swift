import Dispatch

/// Runs an action at an instant, unless it is cancelled first.
///
/// All alarms share one timer, which is touched only for an alarm that is due before it. Nearly every alarm is cancelled,
/// and Dispatch wakes two threads, or starts more, to set or cancel a timer.
package struct Alarm: Sendable {
    private struct Schedule {
        var lastID = 0
        var pending: [Int: (due: ContinuousClock.Instant, action: @Sendable () -> Void)] = [:]
        var ringsAt: ContinuousClock.Instant?

        mutating func ring(by due: ContinuousClock.Instant) {
            if let ringsAt, ringsAt <= due { return }
            ringsAt = due
            timer.schedule(deadline: .now() + min(max((due - .now) / .seconds(1), 0), 1e9))
        }
    }

    private static let schedule = Locked(Schedule())
    nonisolated(unsafe) private static let timer = {
        let timer = DispatchSource.makeTimerSource()
        timer.setEventHandler { runDueActions() }
        timer.activate()
        return timer
    }()

    private let id: Int

    package init(at due: ContinuousClock.Instant, _ action: @escaping @Sendable () -> Void) {
        id = Self.schedule.withLock { schedule in
            schedule.lastID += 1
            schedule.pending[schedule.lastID] = (due, action)
            schedule.ring(by: due)
            return schedule.lastID
        }
    }

    /// An action that is already due may still run.
    package func cancel() { _ = Self.schedule.withLock { $0.pending.removeValue(forKey: id) } }

    private static func runDueActions() {
        let now = ContinuousClock.now
        let due = schedule.withLock { schedule in
            let due = schedule.pending.filter { $0.value.due <= now }
            for id in due.keys { schedule.pending[id] = nil }
            schedule.ringsAt = nil
            if let next = schedule.pending.values.map(\.due).min() { schedule.ring(by: next) }
            return due.values
        }
        for alarm in due.sorted(by: { $0.due < $1.due }) { alarm.action() }
    }
}
