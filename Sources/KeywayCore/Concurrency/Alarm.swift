import Dispatch

/// Runs an action at an instant, unless it is cancelled first. Keep it until then.
package struct Alarm: Sendable {
    nonisolated(unsafe) private let timer = DispatchSource.makeTimerSource()

    package init(at due: ContinuousClock.Instant, _ action: @escaping @Sendable () -> Void) {
        timer.setEventHandler(handler: action)
        timer.schedule(deadline: .now() + min(max((due - .now) / .seconds(1), 0), 1e9))
        timer.activate()
    }

    /// An action that is already due may still run.
    package func cancel() { timer.cancel() }
}
