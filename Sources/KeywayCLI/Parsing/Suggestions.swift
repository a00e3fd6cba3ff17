extension Command {
    /// What people and other tools call these commands.
    private static let otherNames = [
        "credentials": ["passkeys", "creds", "accounts"], "fingerprints": ["bio", "fingers"], "pin": ["access"],
        "list": ["ls", "keys", "devices"], "info": ["status"], "config": ["settings"], "reset": ["wipe", "erase"],
        "register": ["create", "enroll"], "assert": ["sign", "sign-in", "login", "authenticate", "get"],
        "delete": ["remove", "rm"], "remove": ["delete", "rm"], "diff": ["compare"], "show": ["export"],
    ]

    /// The subcommand that `word` may have meant: misspelt, under another name, cut short, or one level further down.
    func subcommand(like word: String) -> String? {
        let (word, names) = (word.lowercased(), subcommands.map(\.name))
        let byOtherName = names.flatMap { name in (Self.otherNames[name] ?? []).map { (other: $0, name: name) } }
        let below = subcommands.filter { $0.subcommands.contains { $0.name == word } }.map { "\($0.name) \(word)" }
        if let exact = byOtherName.first(where: { $0.other == word }) { return exact.name }
        if !below.isEmpty { return below.joined(separator: ", or ") }
        let near = (names + byOtherName.map(\.other)).nearest(to: word)
        return byOtherName.first { $0.other == near && !names.contains($0.other) }?.name ?? near
    }
}

extension [String] {
    /// The name that starts with `word`, or else the closest within two insertions or removals.
    func nearest(to word: String) -> String? {
        guard word.count <= 40 else { return nil }
        if word.count >= 3, let whole = first(where: { $0.hasPrefix(word) }) { return whole }
        let distances = map { ($0, [Character]($0).difference(from: [Character](word)).count) }
        return distances.filter { $0.1 <= 2 }.min { $0.1 < $1.1 }?.0
    }
}
