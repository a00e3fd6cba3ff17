extension VirtualKey {
    /// What a kind of key can do, and its limits. Take one of ``builtIn``, or write your own as JSON.
    public struct Profile: Sendable {
        /// The profile's name, such as `standard`.
        public package(set) var name = "standard"
        /// One line on the kind of key that the profile imitates.
        public package(set) var summary = "all of CTAP 2.1 and U2F, with no PIN set and no finger enrolled"

        // These are getInfo's members. The key does what they say, and leaves out those that are nil or empty.
        package var versions = ["U2F_V2", "FIDO_2_0", "FIDO_2_1_PRE", "FIDO_2_1"]
        package var extensions = ["credBlob", "credProtect", "hmac-secret", "largeBlobKey", "minPinLength"]
        /// An absent option is not supported. The values of `alwaysUv` and `ep` are those after a reset. With a
        /// fingerprint reader (`bioEnroll`), `uv` true starts the key with a finger enrolled.
        package var options = [
            "plat": false, "rk": true, "up": true, "clientPin": false, "pinUvAuthToken": true, "uv": false,
            "bioEnroll": false, "userVerificationMgmtPreview": false, "uvBioEnroll": true, "credMgmt": true,
            "credentialMgmtPreview": true, "authnrCfg": true, "uvAcfg": true, "setMinPINLength": true, "ep": false,
            "alwaysUv": false, "makeCredUvNotRqd": true, "largeBlobs": true,
        ]
        package var algorithms: [COSEAlgorithm] = [.es256, .edDSA, .es384, .es512, .rs256]
        package var transports = ["usb", "nfc"]
        package var pinProtocols = [2, 1]
        /// Kept under 1,827 bytes: uhid queues 31 reports and drops the rest, so a longer request can be lost over USB.
        package var maxMessageSize: Int? = 1536
        package var maxCredentialCountInList: Int? = 8
        /// Never stated as less than ``credentialIDLength``.
        package var maxCredentialIDLength: Int? = 255
        package var maxLargeBlobArraySize = 4096
        package var maxCredBlobLength = 32
        package var minPINLength = 4
        package var maxRPIDsForMinPINLength = 8
        /// If nil, a CTAP 2.1 key states 1 and an earlier one states none.
        package var firmwareVersion: Int?
        /// In code points.
        package var maxPINLength: Int?
        /// For this and ``longTouchForReset``: nil is unsupported, and a value is the state after a reset.
        package var pinComplexityPolicy: Bool?
        package var longTouchForReset: Bool?
        /// The transports over which the key takes a reset. Empty allows a reset over any transport.
        package var transportsForReset: [String] = []

        package var credentialIDLength = 32
        package var discoverableSlots = 100_000
        package var fingerprintSlots = 5
        /// How many wrong fingers block the reader until the PIN is given.
        package var fingerprintTries = 3
        package var touchTimeoutSeconds = 30
        package var countsSignatures = true
        package var backupEligible = false
        package var backedUp = false
        package var attestation = AttestationKind.certificate
        /// The sites that get enterprise attestation without being on the client's own list.
        package var enterpriseRPIDs = ["enterprise.example.com"]

        // These imitate the ways in which real keys depart from the specification.
        /// The status when no touch comes in time.
        package var touchTimeoutStatus = CTAPStatus.userActionTimeout
        /// The status for a ceremony that needs the PIN and comes without it.
        package var pinRequiredStatus = CTAPStatus.pinRequired
        /// The status after the touch for a request with an empty pinUvAuthParam. If nil, the one that CTAP gives.
        package var selectionStatus: CTAPStatus?
        /// Whether getAssertion waits for a touch even when no credential matches. If nil, only before CTAP 2.1.
        package var touchesBeforeNoCredentials: Bool?
        /// Whether a setMinPINLength that names no rp ids empties their list.
        package var forgetsMinPINLengthRPIDs = false
        /// Whether toggleAlwaysUv succeeds and changes nothing.
        package var ignoresAlwaysUVToggle = false
        /// How many bytes of an rp id a listing shows. Its hash is always that of the whole id.
        package var storedRPIDLength: Int?
        /// Whether a deleted credential still signs when an allow list names it.
        package var deletedCredentialsStillSign = false
        /// Whether powerCycleState stays true after a power cycle, until a right PIN arrives.
        package var keepsPowerCycleState = false
        /// Whether every assertion, even with up=false, ends all of the token's permissions.
        package var assertionEndsToken = false
        /// Whether getInfo states `uv` although the key cannot verify the user.
        package var claimsUV = false
        /// Whether CTAP2 does not see the credentials that U2F made.
        package var keepsU2FCredentialsApart = false

        /// Changes the answer to getInfo, and not the key's behaviour. It is not kept in a file.
        package var editInfo: (@Sendable (inout CBOR) -> Void)?

        package enum AttestationKind: String, Sendable, CaseIterable {
            case certificate
            case selfSigned = "self"
            case none
        }

        /// A copy with some changes.
        package func with(_ change: (inout Profile) -> Void) -> Profile {
            var copy = self
            change(&copy)
            return copy
        }

        func supports(_ option: String) -> Bool { options[option] != nil }
        func enables(_ option: String) -> Bool { options[option] == true }

        var speaksU2F: Bool { versions.contains("U2F_V2") }
        var speaksCTAP2: Bool { versions.contains { $0.hasPrefix("FIDO_2") } }
        var speaksCTAP21: Bool { versions.contains("FIDO_2_1") }
        var speaksCTAP22: Bool { versions.contains("FIDO_2_2") }
        var hasPersistentToken: Bool { enables("perCredMgmtRO") }
        var longestPIN: Int { maxPINLength ?? Settings.maximumPINBytes }
        var hasFingerprintReader: Bool { supports("bioEnroll") || supports("userVerificationMgmtPreview") }
        var managesCredentials: Bool { enables("credMgmt") || enables("credentialMgmtPreview") }
        var longestCredentialID: Int { max(maxCredentialIDLength ?? Limit.credentialIDBytes, credentialIDLength) }

        /// The kind of key for `algorithm`; nil unless both the profile and the installed OpenSSL have it.
        func keyKind(for algorithm: COSEAlgorithm) -> KeyKind? {
            guard algorithms.contains(algorithm), let kind = algorithm.signingKind, kind.isAvailable else { return nil }
            return kind
        }
    }
}
