/// Notices a journey that goes round in circles, before it has locked the account with a wrong password.
struct Repetition {
    private static let stepLimit = 200

    private var visits: [[String]: Int] = [:]
    private var previous: [String] = []
    private var steps = 0

    /// Counts a visit to a step, and says whether it may be answered again. `step` identifies it by its questions and
    /// the stored answers to them.
    ///
    /// Stored answers are sent twice at most, and never twice in a row. A user at a terminal gets ten tries.
    mutating func allows(_ step: [String], hasStoredAnswers: Bool, isAttended: Bool) -> Bool {
        defer { previous = step }
        steps += 1
        visits[step, default: 0] += 1
        let limit = hasStoredAnswers ? (step == previous ? 1 : 2) : isAttended ? 10 : 3
        return steps <= Self.stepLimit && visits[step, default: 0] <= limit
    }
}
