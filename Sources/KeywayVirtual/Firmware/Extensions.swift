/// What a registration's extensions add to the credential, and what the key says about them.
struct CreationExtensionWork {
    var protection = Credential.Protection.optional
    var credBlob: Bytes?
    var wantsLargeBlobKey = false
    var outputs: CBOR = [:]
}

/// What an assertion's extensions ask of each credential.
struct AssertionExtensionWork {
    var hmacSecret: (salts: Bytes, secret: SharedSecret)?
    var wantsCredBlob = false
    var wantsLargeBlobKey = false

    func outputs(for credential: Credential, isVerified: Bool) throws -> CBOR {
        var outputs: CBOR = [:]
        if wantsCredBlob { outputs["credBlob"] = .bytes(credential.credBlob ?? []) }
        if let (salts, secret) = hmacSecret {
            let key = Bytes(isVerified ? credential.hmacSecrets.suffix(32) : credential.hmacSecrets.prefix(32))
            let results = try salts.chunks(of: 32).flatMap { try Crypto.hmacSHA256(key: key, $0) }
            outputs["hmac-secret"] = .bytes(try secret.encrypt(results))
        }
        return outputs
    }
}

/// CTAP 2.1, section 12. An extension that the profile lacks is ignored.
extension Firmware {
    func creationExtensions(_ inputs: Parameters, rpID: String, isDiscoverable: Bool) throws -> CreationExtensionWork {
        var work = CreationExtensionWork()
        if let level = try input(of: "credProtect", in: inputs, \.int) {
            guard let protection = Credential.Protection(rawValue: level) else { throw CTAPStatus.invalidOption }
            work.protection = protection
            work.outputs["credProtect"] = .int(level)
        }
        if let blob = try input(of: "credBlob", in: inputs, \.bytes) {
            work.credBlob = blob.count <= profile.maxCredBlobLength ? blob : nil
            work.outputs["credBlob"] = .bool(work.credBlob != nil)
        }
        if try input(of: "hmac-secret", in: inputs, \.bool) == true { work.outputs["hmac-secret"] = true }
        if try input(of: "minPinLength", in: inputs, \.bool) == true, settings.minPINLengthRPIDs.contains(rpID) {
            work.outputs["minPinLength"] = .int(settings.minPINLength)
        }
        work.wantsLargeBlobKey = try wantsLargeBlobKey(inputs)
        if work.wantsLargeBlobKey, !isDiscoverable { throw CTAPStatus.invalidOption }
        return work
    }

    func assertionExtensions(_ inputs: Parameters, wantsPresence: Bool) throws -> AssertionExtensionWork {
        var work = AssertionExtensionWork()
        work.wantsCredBlob = try input(of: "credBlob", in: inputs, \.bool) == true
        work.wantsLargeBlobKey = try wantsLargeBlobKey(inputs)
        guard let request = try input(of: "hmac-secret", in: inputs, { try? Parameters($0) }) else { return work }
        guard wantsPresence else { throw CTAPStatus.unsupportedOption }
        let secret = try sharedSecret(pinProtocol(request.optional(4, \.int) ?? 1), peerIn: request, at: 1)
        let encrypted = try request.required(2, \.bytes)
        try secret.check(request.required(3, \.bytes), message: encrypted)
        guard let salts = try secret.decrypt(encrypted), salts.count == 32 || salts.count == 64 else {
            throw CTAPStatus.invalidParameter
        }
        work.hmacSecret = (salts, secret)
        return work
    }

    private func wantsLargeBlobKey(_ inputs: Parameters) throws -> Bool {
        let wanted = try input(of: "largeBlobKey", in: inputs, \.bool)
        if wanted == false { throw CTAPStatus.invalidOption }
        return wanted == true
    }
}
