/// Which accounts two keys hold passkeys for.
package struct PasskeyComparison: Sendable {
    /// The first key's passkeys for the accounts that the second has too.
    package private(set) var both: [StoredCredential] = []
    package private(set) var firstOnly: [StoredCredential]
    package private(set) var secondOnly: [StoredCredential]

    /// Pairs passkeys of one site by user id, and the rest by name, since some sites make a new id for each passkey.
    /// Each is paired at most once, so two accounts with one name need two passkeys on the other key.
    package init(_ first: [StoredCredential], _ second: [StoredCredential]) {
        (firstOnly, secondOnly) = (first, second)
        pair { $0.id.octets }
        pair { Bytes($0.name.utf8) }
    }

    private mutating func pair(by identity: (Account) -> Bytes) {
        // Sites are compared by hash, because keys cut a long rp id at different lengths.
        func key(_ passkey: StoredCredential) -> [Bytes?] { [passkey.relyingPartyIDHash, identity(passkey.account)] }
        var (unpaired, rest) = (Dictionary(grouping: secondOnly, by: key), [StoredCredential]())
        for passkey in firstOnly {
            let isPaired = !identity(passkey.account).isEmpty && unpaired[key(passkey)]?.popLast() != nil
            if isPaired { both.append(passkey) } else { rest.append(passkey) }
        }
        (firstOnly, secondOnly) = (rest, unpaired.values.flatMap { $0 })
    }
}
