/// An enrollment's challenges, found by polling while someone waits for the next.
///
/// It honours the org's rate limits, and backs off to a poll a minute while the org is failing, out of reach, or has
/// suspended the enrollment. It throws when waiting cannot help, and ends when the task is cancelled.
public struct PushChallenges: AsyncSequence, Sendable {
    let inbox: Inbox
    let interval: Duration

    /// Returns an iterator that starts polling afresh.
    public func makeAsyncIterator() -> AsyncIterator {
        AsyncIterator(inbox: inbox, schedule: PollSchedule(interval: interval))
    }

    /// Polls for challenges, and remembers those that it has given out.
    public struct AsyncIterator: AsyncIteratorProtocol {
        var inbox: Inbox
        var schedule: PollSchedule
        var waiting: [PushChallenge] = []
        var due = ContinuousClock.now

        /// The next challenge that has not expired; nil once the task is cancelled.
        public mutating func next() async throws -> PushChallenge? {
            while !Task.isCancelled {
                waiting.removeAll(where: \.isExpired)
                if !waiting.isEmpty { return waiting.removeFirst() }
                do {
                    try await sleep(until: due)
                    waiting = try await inbox.pull(token: nil)
                    due = .now + schedule.pause(failed: false, atLeast: inbox.rateLimitPause)
                } catch  where !Task.isCancelled {
                    try backOff(after: KeywayError(error))
                } catch {
                    break
                }
            }
            return nil
        }

        private mutating func backOff(after failure: KeywayError) throws {
            guard failure.isTransient || failure.refusal?.state == .suspended else {
                throw DeviceAuthenticatorError(failure)
            }
            let pause = schedule.pause(failed: true, atLeast: failure.refusal?.retryAfter)
            due = .now + pause
            let seconds = Int((pause / .seconds(1)).rounded(.up))
            inbox.enrollment.installation.log(
                "cannot poll for \(inbox.enrollment): \(failure.message); trying again in \(seconds) s")
        }
    }
}

/// The pauses between polls: doubled after each failure, and stretched at random so that machines fall out of step.
struct PollSchedule {
    private let interval: Duration
    private var current: Duration

    init(interval: Duration) {
        self.interval = min(max(interval, .milliseconds(1)), .seconds(86_400))
        current = self.interval
    }

    mutating func pause(failed: Bool, atLeast demanded: Duration?) -> Duration {
        current = failed ? min(current * 2, max(interval, .seconds(60))) : interval
        return max(current, demanded ?? .zero) + current * Double.random(in: 0...0.2)
    }
}
