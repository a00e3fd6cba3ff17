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

    /// Makes the key in `file`, or with nil in memory. A file that already holds a key is opened as it is.
    func make(in file: String?) throws -> VirtualKey {
        let pin = profile.takesPIN ? pin : nil
        guard let file else { return VirtualKey(profile: profile, pin: pin, seed: seed) }
        return try VirtualKey(file: file, profile: profile, pin: pin, seed: seed)
    }

    /// The PIN that was given. It is nil, with a notice, if `key` cannot have one, so that one command line serves
    /// every profile.
    func pin(for key: VirtualKey, output: Output) -> String? {
        guard pin != nil, !key.profile.takesPIN else { return pin }
        output.event("notice", "A key with the profile \(key.profile.name) has no PIN, so the PIN is passed over.")
        return nil
    }
}
