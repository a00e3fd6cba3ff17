import FoundationEssentials

/// A discoverable credential, as its key lists it.
public struct StoredCredential: Sendable, Equatable {
    /// The credential id.
    public let id: Data
    /// The site. Some keys keep only part of a long id, so compare with ``belongs(to:)``.
    public let relyingPartyID: String
    /// The account, with whichever names the key kept.
    public let account: Account
    /// The signature algorithm; nil if the key does not say.
    public let algorithm: COSEAlgorithm?
    /// The credProtect level; nil if the key does not say.
    public let protection: CredentialProtection?
    /// The public key in COSE form; nil if the key does not say.
    public let publicKey: Data?
    let relyingPartyIDHash: Bytes?
    let largeBlobKey: Secret?

    /// Whether the credential is for this site. It compares hashes, so it holds where the key cut the id short.
    public func belongs(to relyingPartyID: String) -> Bool {
        (try? Crypto.sha256(Bytes(relyingPartyID.utf8))) == relyingPartyIDHash
    }

    /// Whether both have the same credential id, whatever their accounts are called.
    public static func == (left: Self, right: Self) -> Bool { left.id == right.id }
}

extension KeySession {
    private static let coseAlgorithmLabel: CBOR = 3

    /// The discoverable credentials. The key keeps no record of the others.
    public func credentials() async throws -> [StoredCredential] {
        let device = try credentialManager()
        return try await managing(onlyReads: true) { verification in
            try device.listCredentials(verification).flatMap { site, entries in
                try entries.map { entry in
                    guard let id = entry.credential?.id, let user = entry.user else {
                        throw device.channel.malformedReply
                    }
                    return StoredCredential(
                        id: id.data, relyingPartyID: site.rp?.id ?? "", account: Account(user),
                        algorithm: entry.publicKey?[Self.coseAlgorithmLabel]?.int.map(COSEAlgorithm.init),
                        protection: entry.credProtect.flatMap(CredentialProtection.init),
                        publicKey: entry.publicKey?.encoded.data, relyingPartyIDHash: site.rpIDHash,
                        largeBlobKey: entry.largeBlobKey.map(Secret.init))
                }
            }
        }
    }

    /// Changes the names that the key shows for a credential's account. The server's record stays as it is.
    public func rename(_ credential: StoredCredential, name: String, displayName: String) async throws {
        let device = try credentialManager()
        guard device.info.has("credMgmt") else {
            throw KeywayError.lacks("CTAP 2.1, which renaming needs", description)
        }
        let account = Account(id: credential.account.id, name: name, displayName: displayName)
        try await managing { try device.updateCredential(credential.id.octets, to: account, $0) }
    }

    /// Deletes a credential, and its large blob, for good.
    ///
    /// Some keys still sign with it when a site's allow list names it, so have the user remove it at the site too.
    public func delete(_ credential: StoredCredential) async throws {
        let device = try credentialManager()
        try await managing { verification in
            try device.deleteCredential(credential.id.octets, verification)
            if let key = credential.largeBlobKey, device.info.hasLargeBlobs {
                _ = try sparingUnreadableBlobs { try device.writeLargeBlob(nil, key: key.exposed, verification) }
            }
        }
    }

    private func credentialManager() throws -> FidoDevice {
        guard try info.managesCredentials else {
            throw KeywayError.lacks(
                "credential management", description, remedy: try info.speaksCTAP2 ? .resetToClear(description) : nil)
        }
        return try device
    }
}
