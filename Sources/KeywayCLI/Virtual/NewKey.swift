import KeywayVirtual

/// What the command line says about a key that is to be made.
struct NewKey {
    private static let profileOption = Option(
        "profile", "NAME", "The kind of key: a name from `keyway virtual profiles`, or a file ending in .json")
    private static let seedOption = Option(
        "seed", "TEXT", "Make the same ids and keys, RSA keys aside, for the same series of registrations")
    // It has no variable: a real key's KEYWAY_PIN must not end up in a test.
    private static let pinOption = Option("pin-file", "FILE", "A file that holds a PIN for the key to start with")
    static let options = [profileOption, seedOption, pinOption]

    let profile: VirtualKey.Profile
    let pin: String?
    let seed: String?

    init(_ invocation: Invocation) async throws {
        let name = invocation[Self.profileOption] ?? VirtualKey.Profile.standard.name
        let isFile = name.hasSuffix(".json") || name.contains("/") || name == "-"
        profile = try isFile ? VirtualKey.Profile(await Input.json(name)) : VirtualKey.Profile(named: name)
        pin = if let path = invocation[Self.pinOption] { try await Input.secret(path) } else { nil }
        seed = invocation[Self.seedOption]
    }
}
