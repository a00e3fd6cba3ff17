extension KeySession {
    /// Whether the blob was written. The assertion is made by now, so a key that refuses fails only the extension.
    func writeLargeBlob(_ blob: Bytes, key: Bytes, _ verification: VerificationMethod) throws -> Bool {
        do {
            return try sparingUnreadableBlobs {
                guard case .fingerprint = verification else {
                    return try device.writeLargeBlob(blob, key: key, verification)
                }
                return try withFingerprint { try device.writeLargeBlob(blob, key: key, $0) }
            }
        } catch let status as CTAPStatus {
            guard status.meansSpentToken, case .token(_, let method) = verification else { return false }
            return try writeLargeBlob(blob, key: key, method)
        }
    }

    /// Runs `write`. If the key's large blobs cannot be decoded, says that they are left alone and returns false.
    func sparingUnreadableBlobs(_ write: () throws -> Bool) throws -> Bool {
        do {
            return try write()
        } catch is FidoDevice.UnreadableBlobs {
            let warning =
                "The large blobs on \(description) cannot be decoded. Writing would erase them, so nothing was written."
            ceremony.notify(.notice, warning, about: description)
            return false
        }
    }
}
