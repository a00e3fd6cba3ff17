/// scrypt's parameters. They are stored with each key, so that a later release can raise them.
struct ScryptCost: Sendable, Equatable {
    /// The cost for new keys, which takes 64 MiB of memory.
    static let standard = ScryptCost(n: 1 << 16, r: 8, p: 1)

    let n: Int
    let r: Int
    let p: Int

    var jsonValue: JSONValue { .object(["n": n, "r": r, "p": p]) }

    func stretch(_ pin: Secret, salt: Bytes) async throws -> Secret {
        try await WorkerThread.run { _ in
            Secret(try Crypto.scrypt(pin, salt: salt, n: UInt64(n), r: UInt64(r), p: UInt64(p), count: 32))
        }
    }
}

extension ScryptCost {
    /// Reads stored parameters. Nil if they need more than 128 MiB or a few seconds, so that a changed file cannot exhaust the machine.
    init?(_ stored: JSONValue?) {
        guard let n = stored?["n"]?.int, (1 << 14...1 << 17).contains(n), n.nonzeroBitCount == 1,
            let r = stored?["r"]?.int, (2...8).contains(r), let p = stored?["p"]?.int, (1...4).contains(p)
        else { return nil }
        self.init(n: n, r: r, p: p)
    }
}
