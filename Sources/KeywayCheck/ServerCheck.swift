/// Finds out what a passkey server gets wrong, by sending it right responses with one thing changed.
///
/// It is for your own test server, on which a run makes 100 to 150 accounts.
///
/// ```swift
/// let report = try await ServerCheck(origins: ["https://example.com"]).run(MyDriver())
/// #expect(report.isOK, "\(report)")
/// ```
public struct ServerCheck: Sendable {
    /// What the server is meant to do in a case that WebAuthn leaves to it.
    public enum Expectation: String, Sendable {
        /// The server takes the response. For a case that reads the options, they are as the case describes.
        case accept
        /// The server does not.
        case refuse
    }

    /// The names of the cases to run; empty for all.
    public var cases: [String] = []
    /// The server's policy, by the name of the case. A case that goes against it fails.
    public var expectations: [String: Expectation] = [:]
    /// Whether warnings fail.
    public var isStrict = false
    private let origins: [Origin]

    /// The first origin is the site's own. Any other is one that the server should accept too, such as an app's.
    public init(origins: [String]) throws {
        guard let first = origins.first else { throw KeywayError(.invalidInput, "a check needs the site's origin") }
        self.origins =
            try [Origin(first)]
            + origins.dropFirst().map { try Verifier.isWebAddress($0) ? Origin($0) : Origin(unchecked: $0) }
    }

    /// Runs the cases. Throws `baselineFailed` if the server does not take a right response, before or among them.
    public func run(_ driver: any CheckDriver, progress: (_ done: Int, _ total: Int) -> Void = { _, _ in }) async throws
        -> CheckReport
    {
        let work = try plan()
        let server = Server(driver: driver, origins: origins)
        try await server.asBaseline(server.start)
        var entries: [CheckReport.Entry] = []
        for (index, (row, ceremony)) in work.enumerated() {
            progress(index, work.count)
            (server.ceremony, server.isNamed) = (ceremony, !cases.isEmpty)
            server.defersProbeErrors = work.dropFirst(index + 1).contains { $0.0.name == "refused-not-stored" }
            entries.append(try await run(row, on: server))
            if work.dropFirst(index + 1).first?.1 != ceremony { try await server.confirm() }
        }
        return CheckReport(cases: entries)
    }

    /// The chosen cases, those of registration first.
    private func plan() throws -> [(CheckCase, CheckReport.Ceremony)] {
        for name in expectations.keys.sorted() where try CheckCase.named(name).due != .policy {
            throw KeywayError(
                .invalidInput, "the case \(name) is not a matter of policy: WebAuthn says what a server is to do",
                remedy: "leave out the expectation")
        }
        let names = Set(try cases.map { try CheckCase.named($0).name })
        return CheckReport.Ceremony.allCases.flatMap { ceremony in
            CheckCase.all.filter { (names.isEmpty || names.contains($0.name)) && $0.step(in: ceremony) != nil }
                .map { ($0, ceremony) }
        }
    }

    private func run(_ row: CheckCase, on server: Server) async throws -> CheckReport.Entry {
        let due = expectations[row.name].map { $0 == .accept ? CheckCase.Due.accept : .refuse } ?? row.due
        (server.isAcceptanceDue, server.refused) = (due.isAcceptance, nil)
        var findings: [Finding] = []
        let routes = row.isForEachSignIn ? server.routes : [false]
        for (variant, namesNobody) in row.variants.flatMap({ variant in routes.map { (variant, $0) } }) {
            server.namesNobody = namesNobody
            var finding = Finding(label: variant.label, namesNobody: routes.count > 1 ? namesNobody : nil)
            do {
                finding.judge(try await server.run(variant), due: due, isStrict: isStrict)
            } catch let skip as Skip {
                finding.note = skip.reason
            } catch {
                (finding.outcome, finding.verdict) = (.error, .fail)
                finding.note = try KeywayError(survivable: error).message
            }
            findings.append(finding)
            if server.isBaselineDue || finding.outcome == .error { try await server.confirm() }
        }
        return CheckReport.Entry(row, ceremony: server.ceremony, findings: findings)
    }
}
