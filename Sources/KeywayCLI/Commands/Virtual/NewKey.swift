import FoundationEssentials
import Glibc
import KeywayVirtual

/// What the command line says about a key that is to be made, or that a file must hold.
struct NewKey {
    private static let profileOption = Option(
        "profile", "NAME", "The kind of key: a name from `keyway virtual profiles`, or a file ending in .json")
    private static let seedOption = Option(
        "seed", "TEXT", "Make the same ids and keys, RSA keys aside, for the same series of registrations")
    // These have no variable: a real key's KEYWAY_PIN must not end up in a test.
    private static let pinOption = Option("pin", "PIN", "A PIN for the key to start with. A virtual key's is no secret")
    private static let pinFileOption = Option("pin-file", "FILE", "A file that holds that PIN")
    static let options = [profileOption, seedOption, pinOption, pinFileOption]

    private let profile: VirtualKey.Profile?
    private let pin: String?
    private let pinFile: String?
    private let seed: String?

    init(_ invocation: Invocation) async throws {
        if invocation.has(Self.pinOption), invocation.has(Self.pinFileOption) {
            throw invocation.usageError("give either --pin or --pin-file, not both")
        }
        if let name = invocation[Self.profileOption] {
            profile =
                try Self.namesFile(name) ? VirtualKey.Profile(await Input.json(name)) : VirtualKey.Profile(named: name)
        } else {
            profile = nil
        }
        pinFile = invocation[Self.pinFileOption]
        pin = if let pinFile { try await Input.secret(pinFile) } else { invocation[Self.pinOption] }
        seed = invocation[Self.seedOption]
    }

    init(profile: VirtualKey.Profile?, pin: String?, seed: String?) {
        (self.profile, self.pin, pinFile, self.seed) = (profile, pin, nil, seed)
    }

    /// Whether a profile's name is that of a file, and not of a built-in one.
    static func namesFile(_ name: String) -> Bool { name.hasSuffix(".json") || name.contains("/") || name == "-" }

    private var keyPIN: String? { profile?.takesPIN == false ? nil : pin }

    func inMemory() -> VirtualKey { VirtualKey(profile: profile ?? .standard, pin: keyPIN, seed: seed) }

    /// Refuses a slip in the PIN of a key that is yet to be made. One that is in `file` keeps the PIN that it has.
    private func checkPIN(for file: String?) throws {
        var status = stat()
        if let file, stat(file, &status) == 0, status.st_size > 0 { return }
        if let keyPIN { try PINSlips.refuse(inNew: keyPIN, from: pinFile) }
    }

    /// Makes the key in `file`, or with nil in memory. A file that already holds such a key is opened instead.
    func make(in file: String?) async throws -> VirtualKey {
        try checkPIN(for: file)
        return try await WorkerThread.run { waiter in
            try file.map { try VirtualKey(file: $0, profile: profile, pin: keyPIN, seed: seed, waiter: waiter) }
                ?? inMemory()
        }
    }

    /// As ``make(in:)``, and imports the credentials in `path`. It replaces one only with `--replace` or a yes at the
    /// terminal.
    func make(in file: String?, importing path: String?, for invocation: Invocation) async throws -> (
        key: VirtualKey, count: Int
    ) {
        try checkPIN(for: file)
        let json = try await Input.data(path, limit: Limit.bulkBytes)
        var agreed = Set<Bytes>()
        while true {
            do {
                return try await WorkerThread.run { [agreed] waiter in
                    let mayReplace = { invocation.has(.replace) || agreed.contains($0) }
                    guard let file else {
                        let key = inMemory()
                        return (key, try key.importCredentials(json: json, mayReplace: mayReplace, waiter: waiter))
                    }
                    return try VirtualKey.importing(
                        json, into: file, profile: profile, pin: keyPIN, seed: seed, mayReplace: mayReplace,
                        waiter: waiter)
                }
            } catch let conflict as ImportConflict {
                // The file is not locked during the question, so the next try may find more to ask about.
                guard Terminal() != nil else { throw conflict.error }
                try await invocation.confirm("This replaces \(conflict.summary).")
                agreed.formUnion(conflict.ids)
            }
        }
    }

    /// The PIN that was given. It is nil, with a notice, if `key` cannot have one, so that one command line serves
    /// every profile.
    func pin(for key: VirtualKey, output: Output) -> String? {
        guard pin != nil, !key.profile.takesPIN else { return pin }
        output.event("notice", "A key with the profile \(key.profile.name) has no PIN, so the PIN is passed over.")
        return nil
    }
}
