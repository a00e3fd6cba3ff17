import Keyway

extension Command {
    static let blobs = Command(
        name: "blobs", summary: "List the large blobs on a key, and remove those with no owner",
        details: "A site may store a blob with a passkey. Some tools leave it behind when they delete the passkey. "
            + "These commands need the key's PIN.",
        subcommands: [listBlobs, cleanBlobs])

    private static let listBlobs = Command(
        name: "list", summary: "List them: size, and the owner's site and account", options: Option.managementOptions,
        needsExistingKey: true, examples: ["keyway blobs list"]
    ) { invocation in
        let blobs = try await invocation.keyToManage().withSecurityKey { try await $0.largeBlobs() }
        if blobs.isEmpty, invocation.output.isForPerson { return try invocation.output.result("No large blobs.") }
        let rows = blobs.map { blob in
            [blob.sizeText]
                + (blob.owner.map { [$0.relyingPartyID, $0.account.label] }
                    ?? [blob.isOrphan ? "(no owner)" : "(unknown owner)"])
        }
        try invocation.output.result(JSONValue(blobs.map(\.json)), rows: rows)
    }

    private static let cleanBlobs = Command(
        name: "clean", summary: "Remove those that belong to no passkey on the key", options: Option.confirmingOptions,
        needsExistingKey: true,
        details: "It keeps an entry in an unknown form, and all of them if the key lists fewer passkeys than it holds.",
        examples: ["keyway blobs clean"]
    ) { invocation in
        let (removed, unknown) = try await invocation.keyToManage().withSecurityKey { key in
            let blobs = try await key.largeBlobs()
            let orphans = blobs.filter(\.isOrphan)
            if !orphans.isEmpty {
                try await invocation.confirm(
                    "This removes \(orphans.count.counting("blob")) that no passkey on \(await key.description) can "
                        + "open, for good. A blob that a program sealed under a key of its own looks the same:",
                    items: orphans.map(\.sizeText))
                try await key.delete(orphans)
            }
            return (orphans.count, blobs.count { $0.owner == nil && !$0.isOrphan })
        }
        let kept = unknown == 0 ? "" : " Kept \(unknown.counting("blob")) whose owner is unknown."
        try invocation.output.result(
            ["done": true, "removed": JSONValue(removed)],
            lines: [(removed == 0 ? "Nothing to remove." : "Removed \(removed.counting("blob")).") + kept])
    }
}

extension StoredBlob {
    fileprivate var sizeText: String { (size ?? encoded.count).counting("byte") }

    fileprivate var json: JSONValue {
        .object(["size": size, "storedSize": encoded.count, "orphan": isOrphan, "owner": owner?.json ?? JSONValue.null])
    }
}
