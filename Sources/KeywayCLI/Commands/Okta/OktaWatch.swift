import Glibc
import KeywayOkta

private let interval = Option("interval", "SECONDS", "The time between polls; 5 by default")

extension Command {
    static let oktaWatch = Command(
        name: "watch", summary: "Wait for challenges, show each one, and ask",
        options: [interval, OktaOption.allowUnverified] + OktaOption.reaching + OktaOption.verifying,
        details: "With no terminal it prints each challenge once and answers none. It runs until it is interrupted, "
            + "or until the org has let go of every enrollment.",
        examples: ["keyway okta watch"],
        run: { invocation in
            guard let seconds = Double(invocation[interval] ?? "5"), seconds > 0, seconds <= 3600 else {
                throw invocation.usageError("--interval takes a number of seconds above 0 and up to 3600")
            }
            try await OktaSession(invocation).watch(every: .seconds(seconds))
        })
}

extension OktaSession {
    /// Every enrollment is polled at once, and goes on being polled while the user is asked one question at a time.
    fileprivate func watch(every interval: Duration) async throws {
        let watched = try await enrollments()
        let (arrivals, inbox) = AsyncThrowingStream.makeStream(of: PushChallenge.self)
        let remaining = Locked(watched.count)
        let pollers = watched.map { enrollment in
            output.event("watching", "Waiting for challenges for \(enrollment).")
            return Task {
                do {
                    for try await challenge in enrollment.challenges(every: interval) { inbox.yield(challenge) }
                } catch {
                    let isLast = remaining.withLock {
                        $0 -= 1
                        return $0 == 0
                    }
                    if isLast { return inbox.finish(throwing: error) }
                    output.warn("no longer watching \(enrollment): \(KeywayError(error).explanation)")
                }
            }
        }
        defer { for poller in pollers { poller.cancel() } }
        for try await challenge in arrivals where !challenge.isExpired {
            guard let terminal = Terminal() else {
                try output.result(challenge.json, lines: challenge.lines)
                continue
            }
            do {
                try await ask(about: challenge, on: terminal)
            } catch  where !Task.isCancelled {
                output.warn("\(challenge.transactionId): \(KeywayError(error).explanation)")
            }
        }
        throw KeywayError.cancelled
    }

    /// Asks afresh each time that an answer could not be sent, such as after a failed verification.
    private func ask(about challenge: PushChallenge, on terminal: Terminal) async throws {
        while let approving = try await challenge.beforeExpiry({ try await terminal.decision(on: challenge) }) {
            do {
                return try await answer(challenge, approving: approving)
            } catch let error as DeviceAuthenticatorError
                where !Task.isCancelled && challenge.awaitsAnswer && error.keywayError.code != .oktaRefused
            {
                output.warn("\(challenge.transactionId): \(error.keywayError.explanation)")
            }
        }
    }
}

extension Terminal {
    /// Asks the user about a challenge. True to approve, false to deny, and nil to leave the challenge unanswered.
    fileprivate func decision(on challenge: PushChallenge) async throws -> Bool? {
        // Whatever was typed before this challenge was shown is no answer to it.
        let input = try Descriptor(open: "/dev/tty", O_RDWR)
        _ = try withExtendedLifetime(input) { try Errno.check { tcflush(input.raw, TCIFLUSH) } }
        write("\u{7}\n" + challenge.lines.joined(separator: "\n") + "\n")
        if !challenge.canBeApproved {
            write("It asks for a number, which Keyway cannot answer, so it can only be denied.\n")
        }
        while true {
            switch try await ask("Approve? [y]es, [n]o, or Enter to leave it: ").trimmed.lowercased() {
            case "y", "yes": if challenge.canBeApproved { return true }
            case "n", "no": return false
            case "": return nil
            default: continue
            }
        }
    }
}
