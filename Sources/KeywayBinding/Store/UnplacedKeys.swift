import KeywayVault

// Keyway 0.1 stored a key's host but not its port. When the user binds again at that host, the old key is probably
// replaced, but it may be that of a server on another port. So it keeps its own record, and counts as a spare.
// A migrated key may lack the host too. Both take the origin of the first server that is seen to hold them.

extension UserKey {
    /// Whether its host is known and its port is not.
    var isPortless: Bool { origin == nil && server != nil }
}

extension [Binding] {
    /// The records that lists show in place of `binding`, or `binding` itself if it is shown.
    ///
    /// Lists leave out a portless key once its user has bound another at that host. If the server refused all the newer
    /// keys, lists show the portless one in their place.
    func representatives(of binding: Binding) -> [Binding] {
        guard let key = binding.current?.key, let host = key.server,
            let portless = first(where: { $0.id == Binding.portlessID(of: key.userId, host: host) })
        else { return [binding] }
        let successors = filter { other in
            other.id != portless.id && !other.isDoubtful
                && other.current.map { $0.key.userId == key.userId && $0.key.server == host } == true
        }
        if successors.isEmpty { return [portless] }
        return key.isPortless ? successors : [binding]
    }

    /// One key for each user and origin, without spares.
    var shownKeys: [UserKey] {
        filter { representatives(of: $0).map(\.id) == [$0.id] }.compactMap { $0.current?.key }
    }

    /// Ties a key whose origin is not known to `host`, so that it signs no other host's challenge.
    mutating func assignHost(_ host: String, to key: UserKey) {
        let (old, new) = (Binding.id(for: key), Binding.portlessID(of: key.userId, host: host))
        guard key.origin == nil, self[id: new].current == nil, var stored = self[id: old].key(key.kid) else { return }
        self[id: old].ring.remove(key.kid)
        stored.key.server = host
        self[id: new].ring.addOldest(confirmed: stored.ringKey)
    }

    /// Sets the origin of the user's keys that have none and are among `kids`, which that server holds. From then on,
    /// binding at another port neither hides nor deletes them.
    mutating func assignOrigin(_ origin: Origin, to kids: [String], of userId: String) {
        for var stored in flatMap(\.keys) {
            let key = stored.key
            guard key.origin == nil, key.userId == userId, key.serves(origin.host), kids.contains(key.kid) else {
                continue
            }
            self[id: Binding.id(for: key)].ring.remove(key.kid)
            stored.key.assign(to: origin)
            self[id: Binding.id(for: stored.key)].ring.addOldest(confirmed: stored.ringKey)
        }
    }
}
