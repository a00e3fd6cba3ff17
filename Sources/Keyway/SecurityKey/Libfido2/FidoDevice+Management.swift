internal import CFido2
import FoundationEssentials

extension FidoDevice {
    func setPIN(_ pin: Secret, replacing old: Secret?) throws {
        try call(old.map(VerificationMethod.pin) ?? .none) { device, old in
            pin.withCString { fido_dev_set_pin(device, $0, old) }
        }
    }

    func reset() throws { try call(prompt: info.needsLongTouchForReset ? .hold : .confirm) { fido_dev_reset($0) } }

    // MARK: Credentials

    func updateCredential(_ id: Bytes, to account: Account, _ verification: VerificationMethod) throws {
        try Self.with(fido_cred_new, fido_cred_free) { credential in
            try Self.set(fido_cred_set_id(credential, id, id.count))
            try Self.setUser(account, in: credential)
            try call(verification) { fido_credman_set_dev_rk($0, credential, $1) }
        }
    }

    func deleteCredential(_ id: Bytes, _ verification: VerificationMethod) throws {
        try call(verification) { fido_credman_del_dev_rk($0, id, id.count, $1) }
    }

    // MARK: Fingerprints

    func listFingerprints(_ verification: VerificationMethod) throws -> [Fingerprint] {
        try Self.with(fido_bio_template_array_new, fido_bio_template_array_free) { list in
            do {
                try call(verification) { fido_bio_dev_get_template_array($0, list, $1) }
            } catch CTAPStatus.invalidOption {
                return []
            }
            return (0..<fido_bio_template_array_count(list)).map { index in
                let template = fido_bio_template(list, index)
                return Fingerprint(
                    id: id(of: template).data, name: fido_bio_template_name(template).map { String(cString: $0) } ?? "")
            }
        }
    }

    /// Takes samples until the key has enough, and gives the new finger's id.
    func enrollFingerprint(
        _ verification: VerificationMethod, beforeNextSample: (_ feedback: UInt8, _ remaining: UInt8) -> Void
    ) throws -> Bytes {
        let sampleTimeout: UInt32 = 30_000
        return try Self.with(fido_bio_template_new, fido_bio_template_free) { template in
            try Self.with(fido_bio_enroll_new, fido_bio_enroll_free) { progress in
                try call(verification) { fido_bio_dev_enroll_begin($0, template, progress, sampleTimeout, $1) }
                while case let remaining = fido_bio_enroll_remaining_samples(progress), remaining > 0 {
                    beforeNextSample(fido_bio_enroll_last_status(progress), remaining)
                    try call { fido_bio_dev_enroll_continue($0, template, progress, sampleTimeout) }
                }
                return id(of: template)
            }
        }
    }

    func renameFingerprint(_ id: Bytes, to name: String, _ verification: VerificationMethod) throws {
        try Self.with(fido_bio_template_new, fido_bio_template_free) { template in
            try Self.set(fido_bio_template_set_id(template, id, id.count), fido_bio_template_set_name(template, name))
            try call(verification) { fido_bio_dev_set_template_name($0, template, $1) }
        }
    }

    func deleteFingerprint(_ id: Bytes, _ verification: VerificationMethod) throws {
        try Self.with(fido_bio_template_new, fido_bio_template_free) { template in
            try Self.set(fido_bio_template_set_id(template, id, id.count))
            try call(verification) { fido_bio_dev_enroll_remove($0, template, $1) }
        }
    }

    private func id(of template: OpaquePointer?) -> Bytes {
        copy(fido_bio_template_id_ptr(template), fido_bio_template_id_len(template))
    }
}
