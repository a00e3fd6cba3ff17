/// The credentials that an assertion has yet to sign with, and the signature counters reserved for them.
///
/// A counter must be on disk before its signature leaves the key, and a durable write costs far more than a signature.
/// So counters are advanced for a batch of credentials in one transaction, and the batches grow. The first credential
/// is a batch by itself. A client that reads one account, or all of them, therefore moves each counter that it sees by
/// one and no other. One that stops in between makes some counters skip a value, which WebAuthn allows.
struct AccountQueue {
    private static let batchGrowth = 16

    private var credentials: ArraySlice<Credential>
    /// For the first of `credentials`; nil for one that has been deleted meanwhile.
    private var counters: ArraySlice<UInt32?> = []
    private var batchSize = 1

    init(_ credentials: [Credential]) { self.credentials = credentials[...] }

    /// The next credential with its counter. Throws `notAllowed` when none is left.
    mutating func next(from store: Store) throws -> (credential: Credential, signCount: UInt32) {
        guard !credentials.isEmpty else { throw CTAPStatus.notAllowed }
        if counters.isEmpty {
            counters = try store.advanceCounters(of: credentials.prefix(batchSize))[...]
            batchSize *= Self.batchGrowth
        }
        guard let signCount = counters.popFirst() ?? nil else { throw CTAPStatus.noCredentials }
        return (credentials.removeFirst(), signCount)
    }
}
