import FoundationEssentials
internal import KeywayStorage

/// A security key in software, for tests: a CTAP 2.1 and U2F device that takes and returns the bytes a real one does.
///
/// ```swift
/// let key = VirtualKey(pin: "1234")
/// let client = try WebAuthnClient(origin: "https://example.com", sources: [.virtual(key)])
/// key.presence = .deny
/// ```
///
/// It protects nothing. Its file holds private keys in the clear, so keep that as secret as a password.
public final class VirtualKey: Sendable {
    /// The AAGUID of every virtual key, and of no vendor's.
    public static let aaguid = UUID(aaguid: KeyInfo.virtualAAGUID)

    /// The root of every virtual key's attestation, as PEM, for a server under test to trust.
    ///
    /// Anyone can make attestations under it, so it must never be trusted in production.
    public static let attestationRoot = TestAttestation.rootPEM

    /// The numbers in the device names of the keys now in memory: `virtual`, `virtual#2` and so on.
    private static let numbersInUse = Locked<Set<Int>>([])

    /// What this key can do.
    public let profile: Profile
    /// The key as results and prompts name it.
    public let description: AuthenticatorDescription
    let controls = Controls()
    private let opened: Result<Store, any Error>
    private let number: Int?

    /// A new key in memory.
    ///
    /// - Parameters:
    ///   - profile: What it can do.
    ///   - pin: A PIN to start with. One that the profile does not allow makes every use of the key fail, saying so.
    ///   - seed: With the same seed, the same series of registrations gives the same ids and keys, RSA keys aside.
    public convenience init(profile: Profile = .standard, pin: String? = nil, seed: String? = nil) {
        let number = Self.numbersInUse.withLock { inUse in
            var number = 1
            while !inUse.insert(number).inserted { number += 1 }
            return number
        }
        let store = Result { try Store(path: nil, profile: profile, pin: pin, seed: seed) }
        self.init(store, profile: profile, device: number == 1 ? "virtual" : "virtual#\(number)", number: number)
    }

    /// The key in the file at a path, which several processes may use at once.
    ///
    /// A missing file is made, with `profile`, `pin` and `seed` as for a key in memory. If the file holds a key that
    /// differs from any of them that is given, that is an `invalidInput` error.
    public convenience init(file: String, profile: Profile? = nil, pin: String? = nil, seed: String? = nil) throws {
        try self.init(file: file, profile: profile, pin: pin, seed: seed, waiter: Waiter())
    }

    /// As the public initialiser. `waiter` ends the wait for a file that another process has locked.
    package convenience init(
        file: String, profile: Profile? = nil, pin: String? = nil, seed: String? = nil, waiter: Waiter
    ) throws {
        let store = try Store(path: file, profile: profile ?? .standard, pin: pin, seed: seed, waiter: waiter)
        if !store.isNew, let other = try store.waiting(with: waiter).difference(profile: profile, pin: pin, seed: seed)
        {
            throw KeywayError(
                .invalidInput, "\(file) already holds a virtual key, \(other)",
                remedy: "choose another path for a new key, or leave that setting out to use this one")
        }
        self.init(.success(store), profile: store.profile, device: "virtual:\(file)", number: nil)
    }

    /// The key in a file that already holds one. A missing, empty or foreign file is an error, and is left as it is.
    package convenience init(existingFile file: String, waiter: Waiter) throws {
        let store = try Store(existing: file, waiter: waiter)
        self.init(.success(store), profile: store.profile, device: "virtual:\(file)", number: nil)
    }

    private init(_ store: Result<Store, any Error>, profile: Profile, device: String, number: Int?) {
        (opened, self.profile, self.number) = (store, profile, number)
        description = AuthenticatorDescription(
            device: device, name: "Keyway virtual key", transport: profile.enables("plat") ? .internal : .usb,
            isVirtual: true)
    }

    deinit {
        if let number { Self.numbersInUse.withLock { $0.remove(number) } }
    }

    /// The key in `file`, or with nil the one in the data folder. A missing file is made at the key's first change, and
    /// `notice` is then told if it is `file`, since a mistyped path would otherwise pass for a key that is empty.
    static func named(file: String?, waiter: Waiter, notice: @escaping @Sendable (String) -> Void) throws -> VirtualKey
    {
        let store = try Store(
            madeOnFirstChange: file ?? dataFile, waiter: waiter,
            prepare: { if file == nil { try DataFolder.create(DataFolder.path()) } },
            didMake: { if let file { notice("Made a new virtual key in \(file), since there was none.") } })
        return VirtualKey(
            .success(store), profile: store.profile, device: file.map { "virtual:\($0)" } ?? "virtual", number: nil)
    }

    /// The file of the key that `--device virtual` names.
    package static var dataFile: String { get throws { try DataFolder.path() + "/virtual.db" } }

    /// Whether the key has just been made. False if its file already held a key. For a key in memory that could not be
    /// set up, it throws the reason.
    package var isNew: Bool { get throws { try store.isNew } }

    var store: Store { get throws { try opened.get() } }

    var capabilities: CTAPHID.Capabilities {
        var capabilities = CTAPHID.Capabilities.wink
        if profile.speaksCTAP2 { capabilities.insert(.cbor) }
        if !profile.speaksU2F { capabilities.insert(.noU2F) }
        return capabilities
    }

    /// Answers a `.cbor` or `.message` request that arrived during `insertion`. The caller holds the key's ``ExclusiveAccess``.
    func answer(_ kind: CTAPHID.Command, _ request: Bytes, from host: any Host, insertion: Int, session: ClientSession)
        throws -> Bytes
    {
        guard controls.insertion == insertion else { throw KeywayError.unplugged }
        var reply: Bytes?
        defer {
            controls.record(kind == .cbor ? .init(ctap2: request, reply: reply) : .init(u2f: request, reply: reply))
        }
        let firmware = try CommandHandler(
            store: store, controls: controls, session: session, host: host, insertion: insertion)
        let answer = try kind == .cbor ? firmware.answer(ctap2: request) : firmware.answer(u2f: request).encoded
        reply = answer
        return answer
    }
}

extension VirtualKey: CustomReflectable {
    /// Shows the device name and the profile's name, so that `dump` prints no private key or PIN token.
    public var customMirror: Mirror { Mirror(self, children: ["device": description.device, "profile": profile.name]) }
}

extension VirtualKey.Profile {
    /// Whether a key with this profile can have a PIN.
    package var takesPIN: Bool { supports("clientPin") }
}
