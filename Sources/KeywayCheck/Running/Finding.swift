/// The verdict on one variant.
struct Finding {
    let label: String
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

    /// What happened, as a sentence.
    fileprivate func sentence(isReading: Bool) -> String {
        let event =
            switch outcome {
            case .accepted, .read: isReading ? "That holds" : "Accepted"
            case .refused: isReading ? "That does not hold" : "Refused"
            case .error: "Error"
            case .skipped: "Skipped"
            }
        // The reason for a right refusal is of no use to the reader.
        let note = verdict == .pass && !isReading ? nil : note
        return event + (label.isEmpty ? "" : " (\(label))") + (note.map { ": \($0)" } ?? "") + "."
    }
}

extension CheckReport.Entry {
    /// The entry of a case, which has the worst verdict of its variants.
    init(_ row: CheckCase, ceremony: CheckReport.Ceremony, findings: [Finding]) {
        let ranked = findings.sorted { ($0.verdict.rank, $0.outcome.rank) < ($1.verdict.rank, $1.outcome.rank) }
        let worst = ranked.first ?? Finding(label: "")
        let shown = worst.verdict == .skip ? [worst] : ranked.filter { $0.verdict == worst.verdict }
        let events = shown.map { $0.sentence(isReading: row.isReading) }
            .reduce(into: [String]()) { if !$0.contains($1) { $0.append($1) } }
        let isFault = worst.verdict == .fail || worst.verdict == .warn
        let isError = worst.outcome == .error
        let harm = isError ? "A crash is never a right answer, and may hide a fault." : row.harm
        let remedy =
            isError ? "Look in the server's log, and answer a response that you cannot use with a 4xx." : row.remedy
        let opening = row.isReading ? "Checked that" : worst.verdict == .skip ? "Not sent:" : "Sent"
        let sentences = ["\(opening) \(row.summary)."] + events + (isFault ? [harm] : [])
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
