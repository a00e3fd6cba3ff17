import FoundationEssentials

/// The result of a ``ServerCheck``.
public struct CheckReport: Sendable {
    /// The ceremony in which a case was run.
    public enum Ceremony: String, Sendable, CaseIterable {
        /// Registering a credential.
        case registration
        /// Signing in with one.
        case signIn = "sign-in"
    }

    /// What the server did. `read` is for a case that reads the options.
    public enum Outcome: String, Sendable, CaseIterable {
        /// Wrong outcomes are listed in this order.
        case accepted, refused, error, read, skipped
    }

    /// What that amounts to. `policy` is a choice that WebAuthn leaves to the server.
    public enum Verdict: String, Sendable, CaseIterable {
        /// The worst comes first.
        case fail, warn, policy, pass, skip
    }

    /// One case in one ceremony, with the worst verdict of its variants.
    public struct Entry: Sendable, Equatable {
        /// The name of the case.
        public let name: String
        /// The ceremony.
        public let ceremony: Ceremony
        /// What the server did.
        public let outcome: Outcome
        /// What that amounts to.
        public let verdict: Verdict
        /// The place in WebAuthn Level 3, such as `7.2 step 11`.
        public let step: String
        /// What was sent, what happened, and for a fault what it costs. It has no control characters.
        public let detail: String
        /// How to mend a fault.
        public let remedy: String?
    }

    /// Every case that was chosen, in the order in which they ran.
    public let cases: [Entry]

    /// Whether no case failed.
    public var isOK: Bool { entries(.fail).isEmpty }

    /// The report as `{"cases": […]}`.
    public func json() -> Data { jsonValue.json() }

    package var jsonValue: JSONValue {
        let entries = cases.map {
            JSONValue.object([
                "name": $0.name, "ceremony": $0.ceremony.rawValue, "outcome": $0.outcome.rawValue,
                "verdict": $0.verdict.rawValue, "step": $0.step, "detail": $0.detail, "remedy": $0.remedy,
            ])
        }
        return ["cases": JSONValue(entries)]
    }

    /// The report as JUnit XML. Each failed case is a `failure`, whose type is the outcome.
    public func junit() -> Data {
        let counts = #"tests="\#(cases.count)" failures="\#(entries(.fail).count)" skipped="\#(entries(.skip).count)""#
        let tests = cases.map { entry in
            let (detail, remedy) = (entry.detail.xmlEscaped, entry.remedy?.xmlEscaped ?? "")
            let body =
                switch entry.verdict {
                case .fail:
                    #"<failure type="\#(entry.outcome)" message="\#(detail)">\#(entry.step): \#(remedy)</failure>"#
                case .skip: #"<skipped message="\#(detail)"/>"#
                case .warn, .policy, .pass: "<system-out>\(entry.verdict): \(detail)</system-out>"
                }
            return #"<testcase classname="\#(entry.ceremony.rawValue)" name="\#(entry.name)">\#(body)</testcase>"#
        }
        let head = [
            #"<?xml version="1.0" encoding="UTF-8"?>"#, #"<testsuite name="keyway check" \#(counts) errors="0">"#,
        ]
        return Data((head + tests + ["</testsuite>\n"]).joined(separator: "\n").utf8)
    }

    private func entries(_ verdict: Verdict) -> [Entry] { cases.filter { $0.verdict == verdict } }
}

extension CheckReport: CustomStringConvertible {
    /// The report for people: wrong acceptances, wrong refusals and errors, then warnings, policy and skipped cases.
    public var description: String {
        let faults = (entries(.fail) + entries(.warn))
            .sorted { ($0.verdict.rank, $0.outcome.rank) < ($1.verdict.rank, $1.outcome.rank) }
            .map { entry in
                let heading = "\(entry.name), \(entry.ceremony.rawValue): \(entry.outcome) (WebAuthn \(entry.step))"
                return
                    "\(entry.verdict.rawValue.uppercased()) \(heading)\n  \(entry.detail)\n  To mend: \(entry.remedy ?? "")"
            }
        let lists = [("Your server's policy:", Verdict.policy), ("Skipped:", .skip)].compactMap { title, verdict in
            let lines = entries(verdict).map { "  \($0.name), \($0.ceremony.rawValue): \($0.detail)" }
            return lines.isEmpty ? nil : ([title] + lines).joined(separator: "\n")
        }
        let totals = Verdict.allCases.map { "\(entries($0).count) \($0)" }.joined(separator: ", ")
        return (faults + lists + [totals]).joined(separator: "\n\n")
    }
}

extension String {
    /// Printable text as XML's character data or attribute value. XML has no way to write U+FFFE and U+FFFF.
    fileprivate var xmlEscaped: String {
        unicodeScalars.filter { $0.value | 1 != 0xFFFF }
            .map { "&<>\"".unicodeScalars.contains($0) ? "&#\($0.value);" : String($0) }.joined()
    }
}
