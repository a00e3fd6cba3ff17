internal import CFido2
import FoundationEssentials
import Glibc

extension FidoDevice {
    func setPIN(_ pin: Secret, replacing old: Secret?) throws {
        try call { device in
            pin.withCString { new in (old.map(Verification.pin) ?? .none).withPIN { fido_dev_set_pin(device, new, $0) }
            }
        }
    }

    func reset() throws { try call(prompt: info.needsLongTouchForReset ? .hold : .confirm) { fido_dev_reset($0) } }

    func toggleAlwaysUV(_ verification: Verification) throws {
        try call { device in verification.withPIN { fido_dev_toggle_always_uv(device, $0) } }
    }

    func setMinimumPINLength(_ length: Int, _ verification: Verification) throws {
        try call { device in verification.withPIN { fido_dev_set_pin_minlen(device, length, $0) } }
    }

    func revealMinimumPINLength(to rpIDs: [String], _ verification: Verification) throws {
        let names = rpIDs.map { strdup($0) }
        defer { for name in names { free(name) } }
        try call { device in
            verification.withPIN {
                fido_dev_set_pin_minlen_rpid(device, names.map { UnsafePointer($0) }, names.count, $0)
            }
        }
    }

    func forcePINChange(_ verification: Verification) throws {
        try call { device in verification.withPIN { fido_dev_force_pin_change(device, $0) } }
    }

    // MARK: Credentials

    func updateCredential(_ id: Bytes, to account: Account, _ verification: Verification) throws {
        try Self.with(fido_cred_new, fido_cred_free) { credential in
            try Self.set(fido_cred_set_id(credential, id, id.count))
            try Self.setUser(account, in: credential)
            try call { device in verification.withPIN { fido_credman_set_dev_rk(device, credential, $0) } }
        }
    }

    func deleteCredential(_ id: Bytes, _ verification: Verification) throws {
        try call { device in verification.withPIN { fido_credman_del_dev_rk(device, id, id.count, $0) } }
    }

    // MARK: Fingerprints

    func listFingerprints(_ verification: Verification) throws -> [Fingerprint] {
        try Self.with(fido_bio_template_array_new, fido_bio_template_array_free) { list in
            do {
                try call { device in verification.withPIN { fido_bio_dev_get_template_array(device, list, $0) } }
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
        _ verification: Verification, beforeNextSample: (_ feedback: UInt8, _ remaining: UInt8) -> Void
    ) throws
        -> Bytes
    {
        let sampleTimeout: UInt32 = 30_000
        return try Self.with(fido_bio_template_new, fido_bio_template_free) { template in
            try Self.with(fido_bio_enroll_new, fido_bio_enroll_free) { progress in
                try call { device in
                    verification.withPIN { fido_bio_dev_enroll_begin(device, template, progress, sampleTimeout, $0) }
                }
                while case let remaining = fido_bio_enroll_remaining_samples(progress), remaining > 0 {
                    beforeNextSample(fido_bio_enroll_last_status(progress), remaining)
                    try call { fido_bio_dev_enroll_continue($0, template, progress, sampleTimeout) }
                }
                return id(of: template)
            }
        }
    }

    func renameFingerprint(_ id: Bytes, to name: String, _ verification: Verification) throws {
        try Self.with(fido_bio_template_new, fido_bio_template_free) { template in
            try Self.set(fido_bio_template_set_id(template, id, id.count), fido_bio_template_set_name(template, name))
            try call { device in verification.withPIN { fido_bio_dev_set_template_name(device, template, $0) } }
        }
    }

    func deleteFingerprint(_ id: Bytes, _ verification: Verification) throws {
        try Self.with(fido_bio_template_new, fido_bio_template_free) { template in
            try Self.set(fido_bio_template_set_id(template, id, id.count))
            try call { device in verification.withPIN { fido_bio_dev_enroll_remove(device, template, $0) } }
        }
    }

    private func id(of template: OpaquePointer?) -> Bytes {
        copy(fido_bio_template_id_ptr(template), fido_bio_template_id_len(template))
    }
}
