import FoundationEssentials
import KeywayVirtual

/// What the command line says about a key that is to be made.
struct NewKey {
    private static let profileOption = Option(
        "profile", "NAME", "The kind of key: a name from `keyway virtual profiles`, or a file ending in .json")
    private static let seedOption = Option(
        "seed", "TEXT", "Make the same ids and keys, RSA keys aside, for the same series of registrations")
    // These have no variable: a real key's KEYWAY_PIN must not end up in a test.
    private static let pinOption = Option("pin", "PIN", "A PIN for the key to start with. A virtual key's is no secret")
    private static let pinFileOption = Option("pin-file", "FILE", "A file that holds that PIN")
    static let options = [profileOption, seedOption, pinOption, pinFileOption]

    let profile: VirtualKey.Profile
    private let pin: String?
    private let seed: String?

    init(_ invocation: Invocation) async throws {
        if invocation.has(Self.pinOption), invocation.has(Self.pinFileOption) {
            throw invocation.usageError("give either --pin or --pin-file, not both")
        }
        let name = invocation[Self.profileOption] ?? VirtualKey.Profile.standard.name
        let isFile = name.hasSuffix(".json") || name.contains("/") || name == "-"
        profile = try isFile ? VirtualKey.Profile(await Input.json(name)) : VirtualKey.Profile(named: name)
        pin =
            if let path = invocation[Self.pinFileOption] { try await Input.secret(path) } else {
                invocation[Self.pinOption]
            }
        seed = invocation[Self.seedOption]
    }

    /// Makes the key in `file`, or with nil in memory, and imports `credentials`. A file that already holds a key is
    /// opened instead.
    func make(in file: String?, importing credentials: Data? = nil) async throws -> VirtualKey {
        let pin = profile.takesPIN ? pin : nil
        return try await WorkerThread.run { waiter in
            switch (file, credentials) {
            case (let file?, let json?):
                return try VirtualKey.importing(
                    json, into: file, profile: profile, pin: pin, seed: seed, waiter: waiter
                ).key
            case (let file?, nil):
                return try VirtualKey(file: file, profile: profile, pin: pin, seed: seed, waiter: waiter)
            case (nil, _):
                let key = VirtualKey(profile: profile, pin: pin, seed: seed)
                if let credentials { try key.importCredentials(json: credentials, waiter: waiter) }
                return key
            }
        }
    }

    /// Tells the user if `key`, which was opened from `file`, has no PIN although one was given.
    func noteMissingPIN(of key: VirtualKey, in file: String, output: Output) async throws {
        guard pin != nil, key.profile.takesPIN, try await !WorkerThread.run({ try key.hasPIN(waiter: $0) }) else {
            return
        }
        output.event(
            "notice",
            "The key in \(file) has no PIN, and only a new file gets the one that was given. To set it: "
                + "keyway pin set --device \(key.description.device.shellQuoted)")
    }

    /// The PIN that was given. It is nil, with a notice, if `key` cannot have one, so that one command line serves
    /// every profile.
    func pin(for key: VirtualKey, output: Output) -> String? {
        guard pin != nil, !key.profile.takesPIN else { return pin }
        output.event("notice", "A key with the profile \(key.profile.name) has no PIN, so the PIN is passed over.")
        return nil
    }
}
