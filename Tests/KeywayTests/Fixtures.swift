import FoundationEssentials
import KeywayVirtual
import Testing

let site = "example.com"
let rightPIN = "482913"

func creation(
    user: String = "alice", residentKey: Requirement = .discouraged, verification: Requirement = .discouraged,
    _ edit: (inout CreationOptions) -> Void = { _ in }
) -> CreationOptions {
    var options = CreationOptions(
        relyingParty: RelyingParty(name: "Example"), user: Account(id: Data(user.utf8.prefix(64)), name: user),
        challenge: Data([1]), residentKey: residentKey, userVerification: verification)
    edit(&options)
    return options
}

func request(
    _ ids: [Data], verification: Requirement = .discouraged, _ edit: (inout RequestOptions) -> Void = { _ in }
) -> RequestOptions {
    var options = RequestOptions(
        challenge: Data([2]), allowCredentials: ids.map { CredentialDescriptor(id: $0) }, userVerification: verification
    )
    edit(&options)
    return options
}

/// Ids that no key knows.
func strangers(_ count: Int, length: Int = 32) -> [Data] {
    (0..<count).map { Data(Bytes(bigEndian: UInt16($0)) + Bytes(repeating: 0xEE, count: length - 2)) }
}

func client(_ sources: AuthenticatorSource..., user: any UserInteraction = User(), timeout: Duration? = nil) throws
    -> WebAuthnClient
{
    try WebAuthnClient(origin: "https://" + site, sources: sources, interaction: user, timeout: timeout)
}

func client(_ keys: VirtualKey..., user: any UserInteraction = User(), timeout: Duration? = nil) throws
    -> WebAuthnClient
{
    try WebAuthnClient(
        origin: "https://" + site, sources: keys.map(AuthenticatorSource.virtual), interaction: user, timeout: timeout)
}

/// Someone at the keyboard, who types `pins` in turn and picks the last account.
final class User: UserInteraction {
    let isInteractive: Bool
    private let pins: [String]
    let prompts = Locked<[PINRequest]>([])
    let events = Locked<[InteractionEvent]>([])
    let offered = Locked<[Account]>([])

    init(pins: String..., isInteractive: Bool = false) {
        self.pins = pins
        self.isInteractive = isInteractive
    }

    var kinds: [InteractionEvent.Kind] { events.value.map(\.kind) }

    func notify(_ event: InteractionEvent) { events.withLock { $0.append(event) } }

    func pin(for request: PINRequest) async -> String? {
        prompts.withLock { prompts in
            prompts.append(request)
            return pins.dropFirst(prompts.count - 1).first
        }
    }

    func chooseAccount(from accounts: [Account], relyingPartyID: String) async -> Account? {
        offered.withLock { $0 = accounts }
        return accounts.last
    }
}

extension VirtualKey {
    /// Registers a credential, and then forgets that the key was ever used.
    func enrol(_ options: CreationOptions = creation()) async throws -> RegistrationResponse {
        defer { clearLog() }
        return try await client(self, user: User(pins: rightPIN)).register(options)
    }

    func requests(_ command: String) -> [CBOR] { log.filter { $0.command == command }.compactMap(\.parameters) }

    /// This key with a habit: `habit` stands before it, and gives the raw reply to each raw request.
    func with(habit: @escaping Habit) -> AuthenticatorSource {
        let key = SecurityKey(description) { HabitLink(inner: try self.connect(waiter: $0), habit: habit) }
        return AuthenticatorSource(scan: { [key] })
    }

    /// This key, with the maps of its successful replies to `command` changed.
    func editing(_ command: CTAPCommand, _ edit: @escaping @Sendable (inout CBOR) -> Void) -> AuthenticatorSource {
        with { request, forward in
            let reply = try forward(request)
            guard request.first == command.rawValue, var map = reply.body else { return reply }
            edit(&map)
            return [0] + map.encoded
        }
    }
}

typealias Habit = @Sendable (_ request: Bytes, _ forward: (Bytes) throws -> Bytes) throws -> Bytes

private final class HabitLink: Link {
    let inner: any Link
    let habit: Habit

    init(inner: any Link, habit: @escaping Habit) { (self.inner, self.habit) = (inner, habit) }

    var capabilities: CTAPHID.Capabilities { inner.capabilities }

    func exchange(_ command: CTAPHID.Command, _ payload: Bytes, waiter: Waiter, progress: (CTAPHID.Progress) -> Void)
        throws -> Bytes
    {
        try habit(payload) { try inner.exchange(command, $0, waiter: waiter, progress: progress) }
    }

    func close() { inner.close() }
}

extension Bytes {
    /// The map after a command or status byte.
    var body: CBOR? { CBOR(decoding: Bytes(dropFirst())) }
}

extension AuthenticationResponse {
    /// What a server that holds `registration` makes of this.
    func verified(against registration: RegistrationResponse, appID: String? = nil) throws -> CredentialState {
        var verifier = try Verifier(relyingPartyID: site)
        verifier.appID = appID
        let key = try #require(AttestationObject(registration.attestationObject)).credential.encodedKey
        return try verifier.verify(self, challenge: Data([2]), publicKey: key.data, signCount: 0)
    }
}

extension RegistrationResponse {
    func verified() throws -> VerifiedRegistration {
        try Verifier(relyingPartyID: site).verify(self, challenge: Data([1]))
    }
}
