/// The verdict on one variant.
struct Finding {
    let label: String
    /// Which sign-in it was sent in; nil if there was no choice.
    var namesNobody: Bool?
    var outcome = CheckReport.Outcome.skipped
    var verdict = CheckReport.Verdict.skip
    var note: String?

    mutating func judge(_ seen: Observation, due: CheckCase.Due, isStrict: Bool) {
        (outcome, note) = (seen.isAccepted ? .accepted : .refused, seen.note)
        let isMinor = due == .shouldAccept || due == .shouldRefuse || seen.isMinor
        verdict =
            due == .policy
            ? .policy : seen.isAccepted == due.isAcceptance ? .pass : isMinor && !isStrict ? .warn : .fail
    }

    /// What happened, to this variant and to those `alike`.
    fileprivate func sentence(alike: [Finding], isReading: Bool) -> String {
        let event =
            switch outcome {
            case .accepted, .read: isReading ? "That holds" : "Accepted"
            case .refused: isReading ? "That does not hold" : "Refused"
            case .error: "Error"
            case .skipped: "Not run"
            }
        var labels = alike.map(\.label).reduce(into: [String]()) { if !$1.isEmpty, !$0.contains($1) { $0.append($1) } }
        if let namesNobody, Set(alike.map(\.namesNobody)).count == 1 {
            labels.append("in the sign-in that names \(namesNobody ? "nobody" : "the account")")
        }
        let which = labels.isEmpty ? "" : " (\(labels.joined(separator: "; ")))"
        return event + which + (note.map { ": \($0)" } ?? "") + "."
    }
}

extension CheckReport.Entry {
    /// The entry of a case, which has the worst verdict of its variants.
    init(_ row: CheckCase, ceremony: CheckReport.Ceremony, findings: [Finding]) {
        let ranked = findings.sorted { ($0.verdict.rank, $0.outcome.rank) < ($1.verdict.rank, $1.outcome.rank) }
        let worst = ranked.first ?? Finding(label: "")
        let (isFault, isError) = (worst.verdict == .fail || worst.verdict == .warn, worst.outcome == .error)
        var sentences = [worst.sentence(alike: [], isReading: row.isReading)]
        if worst.verdict != .skip {
            sentences = ["\(row.isReading ? "Checked that" : "Sent") \(row.summary)."]
            for outcome in CheckReport.Outcome.allCases {
                let alike = ranked.filter { $0.verdict == worst.verdict && $0.outcome == outcome }
                guard var first = alike.first else { continue }
                // A server's reason matters only where it was wrong.
                if !isFault, !row.isReading { first.note = nil }
                sentences.append(first.sentence(alike: alike, isReading: row.isReading))
            }
        }
        if isFault { sentences.append(isError ? "An error is never a right answer, and may hide a fault." : row.harm) }
        let remedy =
            isError ? "Look in the server's log, and answer a response that you cannot use with a 4xx." : row.remedy
        self.init(
            name: row.name, ceremony: ceremony,
            outcome: row.isReading && !isError && worst.verdict != .skip ? .read : worst.outcome,
            verdict: worst.verdict,
            step: row.step(in: ceremony) ?? "", detail: sentences.joined(separator: " ").printable,
            remedy: isFault ? remedy : nil)
    }
}

extension CaseIterable where Self: Equatable {
    /// The place of this case in its declaration.
    var rank: Int { Self.allCases.prefix { $0 != self }.count }
}
