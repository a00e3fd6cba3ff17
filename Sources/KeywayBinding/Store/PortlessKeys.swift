import KeywayVault

// Keyway 0.1 stored a key's host but not its port. When the user binds again at that host, the old key is probably
// replaced, but it may be that of a server on another port. So it keeps its own record, and counts as a spare.

extension UserKey {
    /// Whether its host is known and its port is not.
    var isPortless: Bool { origin == nil && server != nil }
}

extension [Binding] {
    /// The records that lists show in place of `binding`, or `binding` itself if it is shown.
    ///
    /// A portless key hides behind the keys that its user has since bound at that host. If the server refused all of
    /// those, they hide behind it.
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

    /// Gives a portless key the origin at which it was seen to work, unless its user has a record there. From then on,
    /// binding at another port neither hides nor deletes it.
    mutating func assignOrigin(_ origin: Origin, to key: UserKey) {
        let id = Binding.id(of: key.userId, at: origin)
        guard key.isPortless, self[id: id].current == nil, var stored = self[id: Binding.id(for: key)].key(key.kid)
        else { return }
        self[id: Binding.id(for: key)].ring.remove(key.kid)
        stored.key.assign(to: origin)
        self[id: id] = Binding(id: id, ring: KeyRing(confirmed: stored.ringKey))
    }
}
