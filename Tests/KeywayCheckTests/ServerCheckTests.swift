import KeywayCheck
import Testing

@Suite struct ServerCheckTests {
    @Test(arguments: [Requirement.required, .discouraged])
    func keywaysOwnVerifierPasses(verification: Requirement) async throws {
        var check = try ServerCheck(origins: [VerifierDriver.origin])
        check.isStrict = true
        let driver = try VerifierDriver(verification: verification)
        let report = try await check.run(driver)
        #expect(report.isOK, "\(report)")
        let skipped = Set(report.cases.filter { $0.verdict == .skip }.map(\.name))
        let otherVerification = verification == .required ? ["optional", "unasked"] : ["missing"]
        let unasked = ["challenge-late", "origin-second", "attestation-withheld", "extension-unanswered"]
        #expect(skipped == Set(unasked + otherVerification.map { "verification-" + $0 }))
        #expect(await (80...150).contains(driver.userIDs.count))
    }

    @Test func aKeptChallengeFailsItsCasesAlone() async throws {
        let report = try await ServerCheck(origins: [VerifierDriver.origin]).run(VerifierDriver(keepsChallenges: true))
        let failed = report.cases.filter { $0.verdict == .fail }
        #expect(failed.map(\.name) == ["challenge-reused", "replay"])
        #expect(failed.allSatisfy { $0.ceremony == .signIn && $0.outcome == .accepted })
    }

    @Test func aCancelledRunGivesNoReport() async throws {
        let task = Task {
            try await ServerCheck(origins: [VerifierDriver.origin]).run(VerifierDriver()) { done, _ in
                if done == 3 { withUnsafeCurrentTask { $0?.cancel() } }
            }
        }
        let error = await #expect(throws: KeywayError.self) { try await task.value }
        #expect(error?.code == .cancelled)
    }
}
