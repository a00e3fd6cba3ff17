/// An entry of a key's large-blob array.
package struct StoredBlob: Sendable {
    /// The passkey whose largeBlobKey opens it.
    package let owner: StoredCredential?
    /// Whether it is known to have no owner. False for an entry in a form that CTAP does not define, and on a key that
    /// lists fewer passkeys than it holds.
    package let isOrphan: Bool
    /// The size that it states for its content; nil if its form is unknown.
    package let size: Int?
    /// The entry as the key stores it.
    package let encoded: Bytes
}

extension KeySession {
    /// The large blobs, each with its owner. Only a discoverable credential can have one (CTAP 2.1, 12.3).
    package func largeBlobs() async throws -> [StoredBlob] {
        guard try info.hasLargeBlobs else { throw KeywayError.lacks("storage for large blobs", description) }
        // The blobs are read first, so that one written meanwhile for a new passkey is not taken for an orphan.
        let entries = try await translatingStatus { try blobEntries() }
        guard !entries.isEmpty else { return [] }
        let passkeys = try await credentials()
        let held = try await managing(onlyReads: true) { try device.countCredentials($0) }
        return entries.map { encoded in
            let entry = CBOR(decoding: encoded) ?? [:]
            let owner = passkeys.first {
                $0.largeBlobKey.flatMap { LargeBlobEntry.open(entry, key: $0.exposed) } != nil
            }
            let size = CTAP2.LargeBlobs.Entry(lenient: entry)?.originalSize
            let isOrphan = owner == nil && size != nil && passkeys.count >= held ?? 0
            return StoredBlob(owner: owner, isOrphan: isOrphan, size: size, encoded: encoded)
        }
    }

    /// Removes exactly these entries. The array is read again, so what was written since the listing stays.
    package func delete(_ blobs: [StoredBlob]) async throws {
        let unwanted = Set(blobs.map(\.encoded))
        try await managing { verification in
            let before = try blobEntries()
            let kept = before.filter { !unwanted.contains($0) }
            guard kept != before, try device.writeEntries(kept, verification) else {
                throw KeywayError(
                    .keyRemoved, "\(description) no longer holds the blobs that were listed, so it was left as it is",
                    remedy: "start again with one key")
            }
        }
    }

    private func blobEntries() throws -> [Bytes] {
        do {
            return try device.readEntries()
        } catch is FidoDevice.UnreadableBlobs {
            throw KeywayError(
                .keyFault, "the large blobs on \(description) cannot be decoded, so they are left as they are",
                remedy: "if another program is writing them, try again")
        }
    }
}
