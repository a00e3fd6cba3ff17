import FoundationEssentials
import KeywayHTTP
import KeywayOAuth

/// Pulls an enrollment's challenges, and gives each good one once, however often the org lists it.
struct Inbox: Sendable {
    let enrollment: AuthenticatorEnrollment
    private let skew: ClockSkew
    /// Digests of the listed entries that have been judged, so that none is verified or complained of twice.
    private var judged: Set<Bytes> = []
    /// The transactions that were given out, until they expire.
    private var delivered: [String: Date] = [:]
    /// How long the org's last reply asked for no more requests.
    private(set) var rateLimitPause: Duration?

    init(_ enrollment: AuthenticatorEnrollment, skew: ClockSkew) {
        self.enrollment = enrollment
        self.skew = skew
    }

    mutating func pull(token: AuthToken?) async throws -> [PushChallenge] {
        let url = try await enrollment.reload().pendingURL
        let (listed, pause) = try await enrollment.authorized(by: token, or: Scope.maintenanceRead) { [enrollment] in
            let response = try await enrollment.installation.client.call("GET", url, token: $0)
            return (try response.read("list of challenges") { try $0.elements().map(\.value) }, response.rateLimitPause)
        }
        rateLimitPause = pause
        let digests = try listed.map { try Crypto.sha256($0.encoded) }
        judged.formIntersection(digests)
        delivered = delivered.filter { $0.value > Date() }

        let receipt = ContinuousClock.now
        var fresh: [PushChallenge] = []
        var trouble: KeywayError?
        for (entry, digest) in zip(listed, digests) where !judged.contains(digest) {
            do {
                fresh += try await admit(entry, receipt: receipt).map { [$0] } ?? []
                judged.insert(digest)
            } catch {
                // The org's keys could not be had. That says nothing about the entry, which is tried again.
                let failure = KeywayError(error)
                if failure.code == .cancelled { throw failure }
                trouble = failure
                rateLimitPause = failure.refusal?.retryAfter ?? rateLimitPause
            }
        }
        if let trouble {
            if fresh.isEmpty { throw trouble }
            enrollment.installation.log("could not check a challenge for \(enrollment): \(trouble)")
        }
        return fresh
    }

    /// Verifies a listed entry. Nil if it fails a check, which is logged, or repeats a transaction.
    private mutating func admit(_ entry: JSONValue, receipt: ContinuousClock.Instant) async throws -> PushChallenge? {
        do {
            guard let token = ChallengeToken(payload: entry) else {
                throw ChallengeToken.untrusted("is not in a form that Keyway knows")
            }
            let challenge = try await PushChallenge(verifying: token, for: enrollment, skew: skew, receipt: receipt)
            return delivered.updateValue(challenge.deadline, forKey: challenge.transactionId) == nil ? challenge : nil
        } catch let error as KeywayError where [.untrustedChallenge, .challengeExpired].contains(error.code) {
            enrollment.installation.log("ignored a challenge for \(enrollment): \(error)")
            return nil
        }
    }
}

extension AuthenticatorEnrollment {
    /// The challenges that are waiting and pass every check. The others are logged and left out.
    ///
    /// - Parameters:
    ///   - authenticationToken: One with a maintenance scope, or with `manage`.
    ///   - allowedClockSkewInSeconds: How early or late a challenge may be. With nil it may be 300 seconds early,
    ///     and not late at all.
    public func retrievePushChallenges(authenticationToken: AuthToken? = nil, allowedClockSkewInSeconds: Int? = nil)
        async throws -> [PushChallenge]
    {
        var inbox = Inbox(self, skew: ClockSkew(allowedClockSkewInSeconds))
        return try await reporting { try await inbox.pull(token: authenticationToken) }
    }

    /// Each challenge once, as it arrives, in the place of APNs.
    public func challenges(every interval: Duration = .seconds(5), allowedClockSkewInSeconds: Int? = nil)
        -> PushChallenges
    {
        PushChallenges(inbox: Inbox(self, skew: ClockSkew(allowedClockSkewInSeconds)), interval: interval)
    }
}
