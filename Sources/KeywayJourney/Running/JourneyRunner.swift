import FoundationEssentials

/// Follows a journey to its end for the command line.
package struct JourneyRunner {
    private static let pollLimit = 600

    private var answerer: StepAnswerer
    private let waitLimit: Duration
    private var waited = (time: Duration.zero, polls: 0, message: "")

    /// `waitLimit` bounds the time that the server may keep the client polling.
    package init(_ answerer: StepAnswerer, waitLimit: Duration? = nil) {
        self.answerer = answerer
        self.waitLimit = waitLimit ?? .seconds(900)
    }

    /// Answers and submits each step until the journey ends. An error also says what earlier steps may have changed.
    ///
    /// A failed ceremony is submitted too, as the journey may have another way in. If it has none, that failure is
    /// thrown: it says more than the server's "Login failure".
    package mutating func finish(from first: any Node) async throws -> SuccessNode {
        var route: Route?
        do {
            return try await follow(first) { route = $0.route }
        } catch {
            let failure = KeywayError(error)
            // Asking again, or for something else, is a server's other way to refuse an answer.
            let slips = [.journeyStalled, .answerNeeded].contains(failure.code) ? route?.possibleSlips : nil
            throw failure.noting((slips ?? []) + (route?.possibleChanges ?? []))
        }
    }

    private mutating func follow(_ first: any Node, onStep: (ContinueNode) -> Void) async throws -> SuccessNode {
        var node = first
        var keyFailure: KeywayError?
        var remedy: Remedy?
        while let step = node as? ContinueNode {
            onStep(step)
            do {
                let failure = try await answerer.answer(step)
                if failure?.code == .cancelled { try await abandon(step) }
                remedy = answerer.remedyIfRefused(step)
                if remedy != nil { keyFailure = failure }
                node = try await submit(step)
                if let failure, node is ContinueNode || node is SuccessNode { answerer.notify(.failure(failure)) }
            } catch let error as KeywayError where error.code != .cancelled {
                guard let keyFailure else { throw error }
                answerer.notify(.failure(error))
                throw keyFailure
            }
        }
        if let success = node as? SuccessNode { return success }
        if let refusal = (node as? ErrorNode)?.error {
            guard keyFailure == nil, refusal.remedy == nil, let remedy else { throw keyFailure ?? refusal }
            throw KeywayError(refusal.code, refusal.message, remedy: remedy)
        }
        let cause = (node as? FailureNode)?.cause ?? Reply.unexpected("a step")
        throw cause.code == .journeyServerError ? keyFailure ?? cause : cause
    }

    /// Submits the step, which holds the cancellation, for at most two seconds, and then throws `cancelled`.
    private func abandon(_ step: ContinueNode) async throws -> Never {
        _ = await Task { try await withDeadline(.now + .seconds(2)) { await step.next() } }.result
        throw KeywayError.cancelled
    }

    private mutating func submit(_ step: ContinueNode) async throws -> any Node {
        if let suspension = step.all(SuspendedTextOutputCallback.self).first, let route = step.route {
            let unattended = KeywayError(
                .journeySuspended, "the journey is suspended until you follow the link that the server has sent",
                remedy: Remedy(
                    "resume the journey with that link",
                    hint: "go on with `keyway journey login --resume FILE`, with the link in FILE"))
            let link = try await url(for: suspension, asking: "Paste the link: ", otherwise: unattended)
            return await route.journey.resume(link, on: route)
        }
        if let redirect = step.all(RedirectCallback.self).first {
            guard redirect.redirectMethod.uppercased() != "POST" else {
                throw KeywayError(
                    .unhandledCallback, "the journey has a RedirectCallback by POST, which needs a browser")
            }
            answerer.notify(.redirect(redirect.redirectUrl))
            let unattended = KeywayError(
                .answerNeeded, "the journey has a RedirectCallback, and there is no terminal to go on from",
                remedy: "run the journey at a terminal")
            let back = try await url(for: redirect, asking: "Paste the address that it led to: ", otherwise: unattended)
            return await step.next(returningTo: back)
        }
        if let wait = step.all(PollingWaitCallback.self).first, step.sideButton?.selectedIndex == nil {
            try await pause(for: wait)
        }
        return await step.next()
    }

    private mutating func url(for callback: Callback, asking prompt: String, otherwise: KeywayError) async throws -> URL
    {
        var text = answerer.answers.take([callback.type])?.string
        if text == nil { text = try await answerer.terminal?.ask(prompt) }
        guard let text else { throw otherwise }
        guard let url = URL(string: text.trimmed) else { throw KeywayError(.invalidInput, "that is not a URL") }
        return url
    }

    private mutating func pause(for wait: PollingWaitCallback) async throws {
        if wait.message != waited.message { answerer.notify(.message(wait.message, .information)) }
        let time = Duration.milliseconds(wait.waitTime)
        waited = (waited.time + time, waited.polls + 1, wait.message)
        guard waited.time <= waitLimit, waited.polls <= Self.pollLimit else {
            throw KeywayError(
                .timedOut, "the server keeps repeating a PollingWaitCallback, and what it waits for has not happened")
        }
        try await sleep(until: .now + time)
    }
}
