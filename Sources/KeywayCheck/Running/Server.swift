import FoundationEssentials

/// One browser.
final class Visitor {
    var state: CheckDriver.Visitor

    init(_ state: CheckDriver.Visitor = [:]) { self.state = state }
}

/// An account with one of its credentials.
struct User {
    let name: String
    /// The browser that made the account.
    let home: Visitor
    var credential: SavedCredential
}

/// A ceremony that has begun, with the right response to it.
struct Exchange {
    var visitor: Visitor
    /// The account that the ceremony names; empty for nobody.
    let named: String
    /// Who answers.
    var user: User
    var draft: Draft
    var allowed: [CredentialDescriptor] = []
    var timeout: Duration?
}

/// The server under test, as one run has come to know it. This file has the four requests.
final class Server {
    /// The server began no ceremony. That is an answer in some cases, and an error in the rest.
    struct NoOptions: Error, CustomStringConvertible {
        let description: String
        /// Whether the driver said that there are none, as opposed to giving something else.
        var isDeclared = false
    }

    let driver: any CheckDriver
    let origins: [Origin]

    /// What the baseline showed: an account that cases share, its options, and which sign-ins the server has.
    var baseline: (user: User, options: CreationOptions?)?
    var (hasNamedSignIn, hasNamelessSignIn) = (true, true)
    /// What the server needs of every registration, beyond the plainest response.
    var (attestation, rpID): (Draft.Attestation, String?) = (.none, nil)
    var allowsSecondCredential: Bool?
    /// An account that others try to sign in as.
    var victim: User?
    /// An account that is still without a credential, to be used before another is made.
    var spare: User?

    /// The case under way.
    var (ceremony, isAcceptanceDue, isNamed) = (CheckReport.Ceremony.registration, true, false)
    /// Whether sign-ins name nobody, although the server has one that names the account.
    var namesNobody = false
    /// The account whose registration the case's last variant had refused.
    var refused: User?
    /// Refusals since the last baseline.
    var refusals = 0
    /// An error on signing in with a credential whose registration was refused. It is one fault, so it is left for
    /// the case `refused-not-stored` to report, if that is still to come.
    var probeError: KeywayError?
    var defersProbeErrors = false
    var flaws: [CheckReport.Ceremony: [OptionsFlaw: String]] = [:]
    private(set) var answered: Set<Data> = []
    private(set) var accounts: Set<String> = []
    /// One counter serves all credentials, as on a U2F key, so each response has a higher one.
    private var counter: UInt32 = 100

    init(driver: any CheckDriver, origins: [Origin]) { (self.driver, self.origins) = (driver, origins) }

    var regular: User {
        guard let baseline else { preconditionFailure("the baseline comes before every case") }
        return baseline.user
    }

    static func makeName() -> String { "kw" + Bytes(bigEndian: UInt64.random(in: 0...UInt64.max)).dropFirst().hex }

    /// Begins the registration of an account with no credential: the spare one, unless it gets no options again.
    func beginRegistration() async throws -> Exchange {
        if let user = spare.take(), let exchange = try await orNil({ try await beginRegistration(user) }) {
            return exchange
        }
        return try await beginRegistration(of: Self.makeName(), in: Visitor())
    }

    func beginRegistration(_ user: User) async throws -> Exchange {
        try await beginRegistration(of: user.name, in: user.home)
    }

    private func beginRegistration(of name: String, in visitor: Visitor) async throws -> Exchange {
        accounts.insert(name)
        let reply = try await driver.beginRegistration(visitor: &visitor.state, account: name)
        let options = try parse(reply, .creation, CreationOptions.init(unvalidated:))
        // The origin rules are a case of their own.
        let named = try Origin(unchecked: origins[0].description).relyingPartyID(for: options.relyingParty.id)
        // ES256 suits every case, and an RSA key is slow to make.
        let offered = options.effectiveAlgorithms
        let algorithms = offered.filter { $0 == .es256 } + offered.filter { $0.signingKind?.isRSA == false } + offered
        var draft = try Draft(options, origin: origins[0], rpID: rpID ?? named, algorithms: algorithms)
        draft.attestation = attestation
        read(draft, rpID: named, account: name)
        let user = User(name: name, home: visitor, credential: draft.credential)
        return Exchange(visitor: visitor, named: name, user: user, draft: draft, timeout: options.timeout)
    }

    /// Begins a sign-in that `user` is to answer. By default it names that account, if the server has such a sign-in.
    func beginSignIn(_ user: User, naming name: String? = nil, in visitor: Visitor = Visitor()) async throws -> Exchange
    {
        let name = name ?? usualName(of: user)
        let exists = name.isEmpty ? hasNamelessSignIn : hasNamedSignIn
        try Skip.unless(exists, "the server has no \(Self.signIn(naming: name))")
        let reply = try await driver.beginSignIn(visitor: &visitor.state, account: name)
        let options = try parse(reply, .request, RequestOptions.init(unvalidated:))
        let exchange = signIn(user, options: options, naming: name, in: visitor)
        read(exchange.draft, rpID: options.relyingPartyID, account: name)
        return exchange
    }

    func signIn(_ user: User, options: RequestOptions, naming name: String, in visitor: Visitor) -> Exchange {
        let draft = Draft(options, origin: origins[0], credential: user.credential, signCount: 0)
        return Exchange(
            visitor: visitor, named: name, user: user, draft: draft, allowed: options.allowCredentials,
            timeout: options.timeout)
    }

    /// The names with which a sign-in can begin for `user`, the usual one first.
    func names(of user: User) -> [String] {
        (hasNamedSignIn && !namesNobody ? [user.name] : []) + (hasNamelessSignIn ? [""] : [])
    }

    func usualName(of user: User) -> String { names(of: user).first ?? "" }

    /// The values of `namesNobody` that reach each of the server's ways into the ceremony under way.
    var routes: [Bool] { ceremony == .signIn && hasNamedSignIn && hasNamelessSignIn ? [false, true] : [false] }

    static func signIn(naming name: String) -> String { "sign-in that names \(name.isEmpty ? "nobody" : "an account")" }

    /// Gives the response the next counter, and makes the `change`. After a registration, `user` has what was registered.
    func prepare(_ exchange: Exchange, _ change: (inout Draft) throws -> Void = { _ in }) throws -> Exchange {
        var exchange = exchange
        let isRegistration = exchange.draft.creation != nil
        counter += 1
        exchange.draft.signCount = isRegistration || exchange.user.credential.signCount != nil ? counter : 0
        exchange.draft.signatureForm = .usual
        try change(&exchange.draft)
        if let reason = exchange.draft.unmetCondition { throw Skip(reason: reason) }
        let declared = origins.firstIndex { exchange.draft.clientData["origin"]?.string == $0.description }
        try Skip.unless(isAcceptanceDue || declared ?? 0 == 0, "you declared that origin")
        if isRegistration { exchange.user.credential = exchange.draft.registered }
        return exchange
    }

    /// Posts a prepared response, or else `response`.
    func finish(_ exchange: Exchange, response: Data? = nil) async throws -> CheckReply {
        try Task.checkCancellation()
        let (visitor, name, body) = (exchange.visitor, exchange.named, try response ?? exchange.draft.response().json())
        var reply =
            if exchange.draft.creation != nil {
                try await driver.finishRegistration(visitor: &visitor.state, account: name, response: body)
            } else {
                try await driver.finishSignIn(visitor: &visitor.state, account: name, response: body)
            }
        // Some servers change the case of a name.
        reply.account = reply.account?.trimmed.lowercased()
        if reply.isAccepted { answered.insert(exchange.draft.challenge) } else { refusals += 1 }
        return reply
    }

    /// What `begin` gives; nil if the server has no options for it.
    func orNil<Value>(_ begin: () async throws -> Value) async throws -> Value? {
        do { return try await begin() } catch is NoOptions { return nil }
    }

    /// Reads options without validating them, since their flaws are cases.
    private func parse<Options>(_ reply: Data?, _ kind: OptionsDocument.Kind, _ read: (JSONField) throws -> Options)
        throws -> Options
    {
        let verb = kind == .creation ? "begin-registration" : "begin-sign-in"
        guard let reply else { throw NoOptions(description: "\(verb) gave no options", isDeclared: true) }
        do {
            return try read(OptionsDocument(parsing: reply.octets, name: "the reply", expecting: kind).options)
        } catch {
            throw NoOptions(description: "\(verb) gave no usable options: \(KeywayError(error).message)")
        }
    }
}
