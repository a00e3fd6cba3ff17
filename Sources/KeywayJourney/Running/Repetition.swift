/// Notices a journey that goes round in circles, before it has locked the account with a wrong password.
struct Repetition {
    private static let stepLimit = 200

    private var visits: [[String]: Int] = [:]
    private var previous: [String] = []
    private var steps = 0

    /// `step` is what is asked and the stored answers given to it, without what is new each time, such as a challenge.
    ///
    /// Stored answers go to a step twice at most, and never twice running. Whoever types may try more often.
    mutating func allows(_ step: [String], hasStoredAnswers: Bool, isAttended: Bool) -> Bool {
        defer { previous = step }
        steps += 1
        visits[step, default: 0] += 1
        let limit = hasStoredAnswers ? (step == previous ? 1 : 2) : isAttended ? 10 : 3
        return steps <= Self.stepLimit && visits[step, default: 0] <= limit
    }
}
