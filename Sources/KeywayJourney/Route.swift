import KeywayHTTP

/// What came of submitting a step.
package enum StepOutcome: Sendable {
    /// The request never left this machine.
    case notSent
    /// The reply was lost or made no sense, so the server may have acted on the step.
    case unknown
    /// The server sent another step. It does not say whether it accepted the last one.
    case nextStep
    /// The journey ended in a refusal.
    case refused
    /// The journey ended in success. `signedIn` is the journey, or nil if the server gave no session.
    case success(signedIn: Journey?)
}

/// Follows a journey from the step in which a callback was answered to its end. PingAM never says how a node ended,
/// so the replies that follow are the only evidence.
package protocol JourneyObserver: Sendable {
    /// What the answer may have changed, as a lower-case phrase for errors; nil if it changes nothing.
    var possibleChange: String? { get }

    /// Called just before the request that carries the answer is sent.
    func willSend() async

    /// Called after that request and each later one, before the caller sees the node. `isDirect` is true for the
    /// request that carried the answer.
    func note(_ outcome: StepOutcome, isDirect: Bool) async
}

extension JourneyObserver {
    package var possibleChange: String? { nil }
    package func willSend() async {}
    package func note(_ outcome: StepOutcome, isDirect: Bool) async {}
}

/// What one run of a journey carries from each step to the next.
struct Route: Sendable {
    let journey: Journey
    /// The query parameters, which every request repeats.
    var query: Parameters
    /// The observers of the steps that have been submitted.
    var observers: [any JourneyObserver] = []
    /// By prompt, a phrase such as "ends in a space" if the latest answer has an unseen character at an end.
    var slips: [String: String] = [:]

    var possibleChanges: [String] { observers.compactMap(\.possibleChange) }
    /// ``slips`` as phrases for an error. All are named, since the server never says which answer it refused.
    var possibleSlips: [String] { slips.map { "the answer to \($0.quoted) \($1)" }.sorted() }
}

extension KeywayError {
    /// Whether a request that failed with this error may have reached the server.
    var mayHaveReachedServer: Bool { !wasNeverSent && code != .invalidInput && code != .missingLibrary }
}
