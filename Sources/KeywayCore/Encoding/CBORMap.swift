extension CBOR {
    /// The members of a map, kept in CTAP's canonical order of keys.
    ///
    /// CTAP's maps are small and nearly always arrive in that order, so this is much cheaper than a `Dictionary`.
    package struct Map: Sendable, Hashable {
        package struct Member: Sendable, Hashable {
            package let key: CBOR
            package let value: CBOR

            package init(_ key: CBOR, _ value: CBOR) { (self.key, self.value) = (key, value) }
        }

        package private(set) var members: [Member]

        /// Takes members in any order. Of those with the same key, the last is kept.
        package init(_ members: [Member]) {
            if members.indices.dropFirst().allSatisfy({ members[$0 - 1].key.precedes(members[$0].key) }) {
                self.members = members
            } else {
                let byEncodedKey = Dictionary(members.map { ($0.key.encoded, $0) }) { $1 }
                self.members = byEncodedKey.sorted { $0.key.lexicographicallyPrecedes($1.key) }.map(\.value)
            }
        }

        package var isEmpty: Bool { members.isEmpty }

        package subscript(key: CBOR) -> CBOR? {
            get {
                let (index, isFound) = place(of: key)
                return isFound ? members[index].value : nil
            }
            set {
                let (index, isFound) = place(of: key)
                if isFound { members.remove(at: index) }
                guard let newValue else { return }
                if members.isEmpty { members.reserveCapacity(8) }
                members.insert(Member(key, newValue), at: index)
            }
        }

        mutating func removeValue(forKey key: CBOR) -> CBOR? {
            let (index, isFound) = place(of: key)
            return isFound ? members.remove(at: index).value : nil
        }

        /// Where `key` is, or would be inserted, by binary search.
        private func place(of key: CBOR) -> (index: Int, isFound: Bool) {
            // Messages are written in order, so a new key nearly always goes last.
            if members.last?.key.precedes(key) != false { return (members.count, false) }
            var (low, high) = (0, members.count)
            while low < high {
                let middle = (low + high) / 2
                if members[middle].key.precedes(key) { low = middle + 1 } else { high = middle }
            }
            return (low, low < members.count && !key.precedes(members[low].key))
        }
    }

    /// CTAP's order of map keys: by major type, length, then value, which is the order of their encodings.
    ///
    /// The common kinds of key are compared without encoding them.
    fileprivate func precedes(_ other: CBOR) -> Bool {
        if case .int(let left) = self, case .int(let right) = other {
            return left >= 0 ? right < 0 || left < right : right < left
        }
        guard case .text(var left) = self, case .text(var right) = other else {
            return encoded.lexicographicallyPrecedes(other.encoded)
        }
        guard left.utf8.count == right.utf8.count else { return left.utf8.count < right.utf8.count }
        return left.withUTF8 { left in right.withUTF8 { left.lexicographicallyPrecedes($0) } }
    }
}

extension CBOR.Map: ExpressibleByDictionaryLiteral {
    package init(dictionaryLiteral members: (CBOR, CBOR)...) { self.init(members.map(Member.init)) }
}
