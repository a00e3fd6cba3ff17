import FoundationEssentials
import KeywayBinding
import TestSupport
import Testing

@Suite struct CustomAuthenticatorTests {
    /// Keeps its keys to itself, as a TPM would.
    final class Token: DeviceAuthenticator {
        var keys: [String: PrivateKey] = [:]
        var corruptsSignatures = false

        func type() -> DeviceBindingAuthenticationType { .biometricOnly }

        func register() async throws -> KeyPair {
            let tag = UUID().uuidString
            keys[tag] = try PrivateKey.generate(.p256)
            return try await authenticate(keyTag: tag).get()
        }

        func authenticate(keyTag: String) async -> Result<KeyPair, any Error> {
            guard let key = keys[keyTag] else { return .failure(DeviceBindingStatus.clientNotRegistered) }
            let extra: Bytes = corruptsSignatures ? [0] : []
            return Result {
                try KeyPair(keyTag: keyTag, publicKey: key.publicKey.point().data) {
                    try key.sign($0.octets + extra).data
                }
            }
        }

        func validateCustomClaims(_ customClaims: [String: Any]) -> Bool { customClaims["forbidden"] == nil }
        func deleteKeys(keyTag: String) async throws { keys[keyTag] = nil }
    }

    /// Adds a check to one of Keyway's own.
    struct Guarded: DeviceAuthenticator {
        let allows: Bool
        let inner = NoneAuthenticator()

        func type() -> DeviceBindingAuthenticationType { inner.type() }
        func register() async throws -> KeyPair { try await inner.register() }

        func authenticate(keyTag: String) async -> Result<KeyPair, any Error> {
            allows ? await inner.authenticate(keyTag: keyTag) : .failure(DeviceBindingStatus.unAuthorize)
        }
    }

    @Test func keepsItsKeysElsewhere() async throws {
        let (rig, token) = (try Rig(), Token())
        let bound = try await rig.bind { $0.deviceAuthenticator = token }
        token.corruptsSignatures = true
        #expect(await status { try await rig.bind { $0.deviceAuthenticator = token } }?.clientError == "Unsupported")
        token.corruptsSignatures = false
        #expect(try await rig.storedKeys.map(\.keyTag) == Array(token.keys.keys))
        #expect(try await rig.sign { $0.deviceAuthenticator = token }.isSigned(by: bound.point))
        #expect(await status { try await rig.sign() }?.clientError == "Unsupported")
        let refused = await status {
            try await rig.sign { ($0.deviceAuthenticator, $0.claims) = (token, ["forbidden": 1]) }
        }
        #expect(refused == .invalidCustomClaims)
    }

    @Test func wrapsOneOfKeywaysOwn() async throws {
        let rig = try Rig()
        let bound = try await rig.bind { $0.deviceAuthenticator = Guarded(allows: true) }
        #expect(try await rig.sign { $0.deviceAuthenticator = Guarded(allows: true) }.isSigned(by: bound.point))
        #expect(await status { try await rig.sign { $0.deviceAuthenticator = Guarded(allows: false) } } == .unAuthorize)
    }
}
