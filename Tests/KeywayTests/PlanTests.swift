import FoundationEssentials
import Testing

@testable import Keyway

private let key = AuthenticatorDescription(device: "/dev/hidraw0", name: "key", transport: .usb)

/// What each real key should be asked, worked out from CTAP 2.1 and its decoded getInfo, with a PIN set.
private struct RealKey: Sendable, CustomTestStringConvertible {
    let testDescription: String
    /// Whether a plain registration, with verification discouraged, needs the user verified all the same.
    let verifiesPlainRegistration: Bool
    let alwaysVerifies: Bool
    /// What it is asked for when the server offers RS256, ES384, EdDSA and ES256.
    let algorithms: [Int]
    /// The requests that 100 ids of 48 bytes take.
    let batches: Int

    init(_ name: String, _ registration: Bool, _ always: Bool, _ algorithms: [Int], _ batches: Int) {
        (testDescription, verifiesPlainRegistration, alwaysVerifies) = (name, registration, always)
        (self.algorithms, self.batches) = (algorithms, batches)
    }

    func info(pinIsSet: Bool) throws -> KeyInfo {
        let bytes = try #require(TestData.json("real-keys/get-info/\(testDescription).json")["cborHex"]?.hexBytes)
        var reply = try #require(CBOR(decoding: bytes))
        reply[4]?["clientPin"] = .bool(pinIsSet)
        return KeyInfo(try #require(.init(lenient: reply)))
    }
}

private let all = [-257, -35, -8, -7]
private let realKeys = [
    RealKey("cryptnox-card", true, false, [-7], 15), RealKey("feitian-biopass", true, false, [-7], 10),
    RealKey("feitian-epass-nfc", true, false, [-7], 17), RealKey("gotrust-idem-card", true, false, all, 100),
    RealKey("nitrokey-3", true, false, all, 10), RealKey("nitrokey-fido2", true, false, all, 7),
    RealKey("solokey-1", true, false, all, 100), RealKey("titan-v2", true, false, all, 100),
    RealKey("token2-nfc", false, false, [-7], 13), RealKey("token2-pin-plus", false, false, [-8], 13),
    RealKey("yubico-security-key-2.0", true, false, all, 100),
    RealKey("yubico-security-key-nfc-5.7.4", false, false, [-35], 13),
    RealKey("yubikey-5-nfc-2.1-pre", true, false, [-8], 13), RealKey("yubikey-5-nfc-5.4.3", true, false, [-8], 13),
    RealKey("yubikey-5-nfc-5.7.4", false, false, [-35], 13), RealKey("yubikey-5-nfc-ctap2.0", true, false, all, 100),
    RealKey("yubikey-5-nfc-fips-5.7.4", true, true, [-35], 13), RealKey("yubikey-bio-5.5.6", true, true, [-8], 13),
    RealKey("yubikey-bio-5.7.4", true, true, [-35], 13),
]

private func plan(_ options: CreationOptions, _ info: KeyInfo) throws -> CreationPlan {
    try CreationPlan(CreationRequest(options, rpID: site, clientDataHash: []), info: info, key: key)
}

private func plan(_ options: RequestOptions, _ info: KeyInfo) throws -> AssertionPlan {
    try AssertionPlan(AssertionRequest(options, rpID: site, clientDataHash: []), info: info, key: key)
}

@Test(.enabled(if: TestData.isPresent), arguments: realKeys)
private func aRealKeyWithAPINGetsTheRightSteps(real: RealKey) throws {
    let info = try real.info(pinIsSet: true)
    let plain = try plan(creation { $0.algorithms = all.map(COSEAlgorithm.init) }, info)
    #expect(plain.verification.need == (real.verifiesPlainRegistration ? .required : .discouraged))
    #expect(plain.algorithms.map(\.rawValue) == real.algorithms)
    #expect(plain.verification.usesFingerprint == (real.testDescription == "yubikey-bio-5.5.6"))
    #expect(!plain.usesU2F)
    #expect(try plan(creation(residentKey: .required), info).verification.need == .required)

    let signIn = try plan(request(strangers(100, length: 48) + strangers(1, length: 600)), info)
    #expect(signIn.verification.need == (real.alwaysVerifies ? .required : .discouraged))
    #expect(signIn.allowedIDs.count == (info.maxCredentialIDLength == nil ? 101 : 100))
    let batches = info.batches(of: Array(signIn.allowedIDs.prefix(100)), overhead: 70)
    #expect(batches.count == real.batches)
    #expect(
        batches.allSatisfy {
            $0.map(CTAP2.CredentialReference.init(id:)).cbor.encoded.count <= info.maxMessageSize - 64
        })
}

@Test(.enabled(if: TestData.isPresent), arguments: realKeys.filter { $0.testDescription != "yubikey-bio-5.5.6" })
private func aRealKeyOutOfTheBoxGetsTheRightSteps(real: RealKey) async throws {
    let info = try real.info(pinIsSet: false)
    #expect(await failure { try plan(creation(verification: .required), info) }?.code == .pinNotSet)
    let passkey = creation(residentKey: .preferred, verification: .preferred)
    if real.alwaysVerifies {
        #expect(await failure { try plan(passkey, info) }?.code == .pinNotSet)
    } else {
        #expect(try plan(passkey, info).verification.need == .discouraged)
        #expect(try plan(passkey, info).isDiscoverable)
    }
}

@Test(.enabled(if: TestData.isPresent))
func noRealKeyIsLeftOut() throws {
    let files = try FileManager.default.contentsOfDirectory(atPath: "\(TestData.folder ?? "")/real-keys/get-info")
    #expect(Set(files) == Set(realKeys.map { $0.testDescription + ".json" }))
}

@Test func aPINThatMayNotBeUsedForCeremoniesIsNotOffered() async {
    let info = KeyInfo(
        .init {
            ($0.versions, $0.options) = (
                ["FIDO_2_1"], ["clientPin": true, "uv": false, "noMcGaPermissionsWithClientPin": true]
            )
        })
    #expect(
        await failure { try plan(request([], verification: .required), info) }?.remedy?.contains("enrol a finger")
            == true)
}
