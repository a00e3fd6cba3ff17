import FoundationEssentials

/// A finger that is enrolled on a key.
public struct Fingerprint: Sendable, Hashable {
    /// The template id by which the key knows the finger.
    public let id: Data
    /// The name that the user gave the finger; empty if it has none.
    public let name: String
}

extension InteractionEvent.Kind {
    /// A finger is being enrolled, and another sample is wanted.
    public static let enrollment = Self("enrollment")
}

extension KeySession {
    /// Lists the fingerprints that are enrolled on the key.
    public func fingerprints() async throws -> [Fingerprint] {
        let device = try fingerprintReader()
        return try await managing(onlyReads: true) { try device.listFingerprints($0) }
    }

    /// Enrols a finger, with an `enrollment` event before each sample.
    public func addFingerprint(named name: String = "") async throws -> Fingerprint {
        let device = try fingerprintReader()
        let id = try await managing { verification in
            ceremony.notify(.enrollment, "Put the finger on \(description).", about: description)
            return try device.enrollFingerprint(verification) { feedback, remaining in
                let message = "\(Self.advice(for: feedback)) Lift the finger and put it back: \(remaining) more to go."
                ceremony.notify(.enrollment, message, about: description)
            }
        }
        let fingerprint = Fingerprint(id: id.data, name: name)
        if !name.isEmpty { try await rename(fingerprint, to: name) }
        try reloadAfterChange()
        return fingerprint
    }

    /// Gives a finger a name. Keys allow from 15 to 64 bytes.
    public func rename(_ fingerprint: Fingerprint, to name: String) async throws {
        let device = try fingerprintReader()
        try await managing { verification in
            do {
                try device.renameFingerprint(fingerprint.id.octets, to: name.fittedForKey, verification)
            } catch CTAPStatus.invalidLength {
                throw KeywayError(
                    .invalidInput, "the finger is enrolled, but the name \(name.quoted) is too long for \(description)",
                    remedy: "rename it with a shorter one")
            }
        }
    }

    /// Deletes an enrolled fingerprint from the key.
    public func delete(_ fingerprint: Fingerprint) async throws {
        let device = try fingerprintReader()
        try await managing { try device.deleteFingerprint(fingerprint.id.octets, $0) }
        try reloadAfterChange()
    }

    private func fingerprintReader() throws -> FidoDevice {
        guard try info.options["bioEnroll"] ?? info.options["userVerificationMgmtPreview"] != nil else {
            throw KeywayError.lacks("a fingerprint reader", description)
        }
        guard try info.hasPIN else { throw KeywayError.pinNotSet(on: description) }
        return try device
    }

    /// Words CTAP's `lastEnrollSampleStatus` for the user.
    private static func advice(for feedback: UInt8) -> String {
        switch feedback {
        case 0: "Good."
        case 1...4: "The finger was off centre."
        case 5, 9: "That was too quick."
        case 6: "That was too slow."
        case 0x0B: "That finger is enrolled already."
        case 0x0D: "No finger was felt."
        default: "That sample was not clear."
        }
    }
}
