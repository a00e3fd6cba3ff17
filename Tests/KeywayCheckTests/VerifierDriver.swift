import FoundationEssentials
import KeywayCheck

/// A whole server around Keyway's own verifier, reached with no socket.
actor VerifierDriver: CheckDriver {
    static let origin = "https://login.example.com"

    private let verifier: Verifier
    private let verification: Requirement
    /// The one mistake that can be planted.
    private let keepsChallenges: Bool
    private var creations: [String: CreationOptions] = [:]
    private var requests: [String: RequestOptions] = [:]
    private var credentials: [Data: (owner: String, record: VerifiedRegistration)] = [:]
    private(set) var userIDs: [String: Data] = [:]

    init(verification: Requirement = .preferred, keepsChallenges: Bool = false) throws {
        verifier = try Verifier(relyingPartyID: "example.com", origins: [Self.origin])
        (self.verification, self.keepsChallenges) = (verification, keepsChallenges)
    }

    func beginRegistration(visitor: inout Visitor, account: String) -> Data? {
        let id = userIDs[account] ?? Verifier.makeChallenge()
        userIDs[account] = id
        let options = CreationOptions(
            relyingParty: RelyingParty(id: "example.com", name: "Example"), user: Account(id: id, name: account),
            challenge: Verifier.makeChallenge(), algorithms: [.es256, .edDSA, .es384, .es512, .rs256, .ps256],
            userVerification: verification)
        creations[session(of: &visitor)] = options
        return options.json()
    }

    func finishRegistration(visitor: inout Visitor, account: String, response: Data) -> CheckReply {
        guard let options = creations.removeValue(forKey: session(of: &visitor)),
            let record = try? verifier.verify(RegistrationResponse(json: response), options: options),
            credentials[record.credentialID] == nil
        else { return .refused }
        credentials[record.credentialID] = (options.user.name, record)
        return .accepted
    }

    func beginSignIn(visitor: inout Visitor, account: String) -> Data? {
        let allowed = credentials.values.filter { $0.owner == account }.map(\.record.descriptor)
        guard account.isEmpty || !allowed.isEmpty else { return nil }
        let options = RequestOptions(
            challenge: Verifier.makeChallenge(), relyingPartyID: "example.com", allowCredentials: allowed,
            userVerification: verification)
        requests[session(of: &visitor)] = options
        return options.json()
    }

    func finishSignIn(visitor: inout Visitor, account: String, response: Data) -> CheckReply {
        let session = session(of: &visitor)
        guard let options = keepsChallenges ? requests[session] : requests.removeValue(forKey: session),
            let assertion = try? AuthenticationResponse(json: response),
            let (owner, record) = credentials[assertion.id],
            let updated = try? verifier.verify(assertion, options: options, credential: record)
        else { return .refused }
        credentials[assertion.id] = (owner, updated)
        return .signedIn(owner)
    }

    private func session(of visitor: inout Visitor) -> String {
        let cookie = visitor["session"]?.string ?? UUID().uuidString
        visitor["session"] = JSONValue(cookie)
        return cookie
    }
}
