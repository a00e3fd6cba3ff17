import FoundationEssentials
import Keyway

extension Option {
    static let ceremonyOrigin = Option(
        "origin", "URL", "Where the options came from, such as https://example.com", environment: "KEYWAY_ORIGIN")
    static let topOrigin = Option(
        "top-origin", "URL", "Act as a frame inside this other site: the client data gets crossOrigin and topOrigin")
    static let quickSite = Option(
        "rp", "ID", "Read no options, and make some for this rp id. The origin is then https://ID")
    static let quickChallenge = Option("challenge", "BASE64", "With --rp: the challenge, instead of a random one")
    static let quickVerification = Option(
        "verification", "LEVEL", "With --rp: whether a PIN or a fingerprint is wanted; preferred by default",
        choices: Requirement.allCases.map(\.rawValue))
}

/// What `register` and `assert` share.
extension Invocation {
    /// The rp id, if options are to be made up from `flags` instead of being read.
    func quickSite(flags: [Option]) throws -> String? {
        if has(.quickSite), !operands.isEmpty { throw usageError("give either a FILE of options or --rp, not both") }
        if !has(.quickSite), let stray = flags.first(where: has) {
            throw usageError("--\(stray.name) goes with --rp; a server's options are used as they are")
        }
        return try self[.quickSite].map(DomainName.relyingPartyID)
    }

    func ceremonyOrigin(quickSite: String?) throws -> Origin {
        try Origin(self[.ceremonyOrigin] ?? quickSite.map { "https://" + $0 } ?? required(.ceremonyOrigin))
    }

    func topOrigin() throws -> Origin? { try self[.topOrigin].map(Origin.init(topLevel:)) }

    func quickChallenge() throws -> Data { try (base64(.quickChallenge) ?? Crypto.random(32)).data }

    var quickVerification: Requirement { self[.quickVerification].flatMap(Requirement.init) ?? .preferred }

    /// The credentials in the files that `option` names, each of them the output of `register`.
    func credentials(_ option: Option) async throws -> [CredentialDescriptor] {
        var found: [CredentialDescriptor] = []
        for path in all(option) { found.append(try await Input.registration(path).descriptor) }
        return found
    }

    /// The credential's JSON is the standard's, so the authenticator that made it is named beside it.
    func print(credential: Data, madeBy authenticator: AuthenticatorDescription?) throws {
        if let authenticator, output.isJSON {
            output.event("done", "Signed by \(authenticator).", ["authenticator": authenticator.json])
        }
        try output.result(credential)
    }
}

extension Input {
    static func registration(_ path: String) async throws -> RegistrationResponse {
        let document = try await json(path)
        guard document["response"]?["attestationObject"] != nil else {
            throw KeywayError(
                .invalidInput, "\(path) is not a registration: the member response.attestationObject is missing",
                remedy: "give the output of keyway register")
        }
        return try RegistrationResponse(json: document.json())
    }
}
