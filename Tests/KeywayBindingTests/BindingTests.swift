import FoundationEssentials
import KeywayBinding
import TestSupport
import Testing

/// The samples of Ping's pages on device binding for iOS, under the same names, against the public API.
@Suite struct BindingTests {
    class CustomUserKeySelector: UserKeySelector {
        var offered: [String] = []

        func selectKey(userKeys: [UserKey], prompt: Prompt) async -> UserKey? {
            offered = userKeys.map { "\($0.username) \($0.userId) \($0.authType.rawValue) \(prompt.title)" }
            return userKeys.first { $0.username == "bob" }
        }
    }

    let rig: Rig

    init() throws { rig = try Rig() }

    /// The one test that leaves the folder to the program's defaults, so that the calls can be as bare as on iOS.
    @Test @MainActor func bindsAndSignsWithOneLineOfSetUp() async throws {
        BindingModule.registerCallbacks { [storage = rig.storage] in $0.userKeyStorage = storage }
        let notes = Notes()
        BindingModule.setLogger(Logger.standard)
        BindingModule.setLogger(notes.logger)
        await #expect(throws: MigrationError.self) { try await BindingMigration.migrate(logger: Logger.standard) }
        #expect(await !BindingMigration.isMigrationNeeded())
        #expect(await !BindingMigration.migrateIfNeeded())

        let signing = try rig.signing()
        switch await signing.sign() {
        case .success(let json): Issue.record("signed without a key: \(json)")
        case .failure(let error):
            let deviceBindingStatus = try #require(error as? DeviceBindingStatus)
            #expect(deviceBindingStatus == .clientNotRegistered && deviceBindingStatus.errorMessage.contains("no key"))
            #expect(signing.input(suffix: "clientError") == "ClientNotRegistered")
        }

        let callback = try rig.binding()
        #expect(try await callback.bind().get() == callback.json)
        _ = try await signing.sign().get()
        let (bound, signed) = (try JWS(callback), try JWS(signing))
        #expect(bound.isSigned(by: bound.point) && signed.isSigned(by: bound.point))
        #expect(signed.header["kid"] == bound.header["jwk"]?["kid"] && signed.header["jwk"] == nil)
        #expect(signed.claims["sub"] == "id=alice" && signed.claims["challenge"] == "+/9/gA==")
        #expect(signing.input(suffix: "clientError") == "" && signing.failure == nil)

        let key = try #require(try await BindingModule.getAllKeys().first)
        #expect(notes.text.contains(key.kid))
        try await BindingModule.deleteKey(key)
        #expect(try await rig.storedKeys.isEmpty)
    }

    @Test func signsCustomClaims() async throws {
        try await rig.bind { $0.applicationId = "com.example.app" }
        let amount = "100.00"
        let signed = try await rig.sign { config in
            config.claims = ["amount": amount, "items": [1, 2.5, true] as [Any], "to": ["name": "Bob"]]
            config.issueTime = { Date(timeIntervalSince1970: 10.9) }
            config.notBeforeTime = { Date(timeIntervalSince1970: 20) }
            config.expirationTime = { Date(timeIntervalSince1970: Double($0)) }
        }
        #expect(
            signed.claims == [
                "amount": "100.00", "items": [1, 2.5, true], "to": ["name": "Bob"], "sub": "id=alice",
                "challenge": "+/9/gA==", "iss": "com.example.app", "iat": 10, "nbf": 20, "exp": 600,
            ])
    }

    @Test(arguments: ["sub", "challenge", "exp", "iat", "nbf", "iss"])
    func refusesAReservedClaimBeforeAnyPrompt(name: String) async {
        #expect(await status { try await rig.sign { $0.claims = [name: "x"] } } == .invalidCustomClaims)
    }

    @Test func theErrorMessageNamesTheClaimsThatClash() async {
        let refused = await status { try await rig.sign { $0.claims = ["sub": "x", "amount": 1, "exp": 2] } }
        #expect(refused?.errorMessage.hasSuffix(": exp, sub") == true)
    }

    @Test func refusesAClaimThatIsNotJSON() async {
        #expect(await status { try await rig.sign { $0.claims = ["when": Date()] } } == .invalidCustomClaims)
    }

    @Test @MainActor func aCustomPinCollectorServesBindingAndSigning() async throws {
        let bound = try await rig.bind("APPLICATION_PIN") { config in config.pinCollector = CustomPinCollector("1234") }
        let wrong = CustomPinCollector("1", "2", "3", "1234")
        #expect(await status { try await rig.sign { config in config.pinCollector = wrong } } == .unAuthorize)
        #expect(wrong.prompts.map(\.title) == ["Sign in", "Sign in", "Sign in"])
        #expect(await status { try await rig.sign { $0.pinCollector = CustomPinCollector() } } == .abort)
        #expect(try await rig.sign { $0.pinCollector = wrong }.isSigned(by: bound.point))
    }

    @Test @MainActor func appPinConfig() async throws {
        let (notes, collector) = (Notes(), CustomPinCollector("secret", "1", "2", "3", "4", "secret"))
        let appPinConfig = AppPinConfig(
            logger: notes.logger, prompt: Prompt(title: "Enter PIN", subtitle: "Security", description: "Four digits"),
            pinRetry: 5, keyTag: "my-custom-key-tag", keySizeInBits: 256, pinCollector: collector)
        try await rig.bind("APPLICATION_PIN") { $0.deviceAuthenticator = AppPinAuthenticator(config: appPinConfig) }
        try await rig.sign { $0.deviceAuthenticator = AppPinAuthenticator(config: appPinConfig) }
        #expect(collector.prompts.map(\.title) == Array(repeating: "Enter PIN", count: 6))
        #expect(try await rig.storedKeys.map(\.keyTag) == ["my-custom-key-tag"])
        #expect(notes.text.contains("released") && !notes.text.contains("secret"))
    }

    @Test(arguments: [DeviceBindingAuthenticationType.biometricOnly, .biometricAllowFallback])
    func biometricAuthenticatorConfig(type: DeviceBindingAuthenticationType) async throws {
        let notes = Notes()
        var biometricConfig = BiometricAuthenticatorConfig(logger: notes.logger, keyTag: "my-tag", keySizeInBits: 256)
        let bound = try await rig.bind(type.rawValue) { config in config.authenticatorConfig = biometricConfig }
        #expect(try await rig.storedKeys.map { [$0.keyTag, $0.authType.rawValue] } == [["my-tag", type.rawValue]])
        #expect(notes.text.contains(type.rawValue))
        rig.key.clearLog()
        #expect(try await rig.sign().isSigned(by: bound.point) && rig.key.counts.fingers == 1)
        rig.key.fingerMatches = false
        #expect(await status { try await rig.sign() } == .unAuthorize)

        biometricConfig.keySizeInBits = 384
        let refused = await status { try await rig.bind(type.rawValue) { $0.authenticatorConfig = biometricConfig } }
        #expect(refused?.clientError == "Unsupported" && refused?.errorMessage.contains("256") == true)
    }

    @Test func aCustomSelectorIsAskedOnlyWhenThereIsAChoice() async throws {
        let selector = CustomUserKeySelector()
        for user in ["alice", "carol"] { try await rig.bind(user: user) }
        try await rig.sign(user: "carol") { $0.userKeySelector = selector }
        #expect(selector.offered.isEmpty)
        #expect(await status { try await rig.sign(user: nil) { $0.userKeySelector = selector } } == .abort)
        #expect(selector.offered == ["alice id=alice NONE Sign in", "carol id=carol NONE Sign in"])
        try await rig.bind(user: "bob")
        #expect(try await rig.sign(user: nil) { config in config.userKeySelector = selector }.claims["sub"] == "id=bob")
    }

    @Test func aCollectorThatNeverAnswersTimesOutAndKeepsTheOldKey() async throws {
        struct Silent: PinCollector {
            func collectPin(prompt: Prompt, completion: @escaping @Sendable (String?) -> Void) {}
        }
        let old = try await rig.bind()
        #expect(
            await status { try await rig.bind("APPLICATION_PIN") { ($0.pinCollector, $0.timeout) = (Silent(), 1) } }
                == .timeout)
        #expect(try await rig.sign().isSigned(by: old.point))
    }

    @Test(
        .enabled(if: TestData.isPresent), arguments: ["bind-application-pin", "bind-biometric-only", "sign-known-user"])
    func readsPingsSampleSteps(name: String) throws {
        let expected = try #require(TestData.json("ping/expected.json")["\(name).json"])
        let node = try ContinueNode(json: TestData.data("ping/\(name).json"), origin: "https://id.example.com")
        let callback = try #require(node.callbacks.first as? BoundKeyCallback)
        #expect(expected["callbackTypes"] == node.callbacks.map(\.type).jsonValue)
        #expect(expected["inputNames"]?.array == callback.json["input"]?.array?.compactMap { $0["name"] })
        #expect(expected["challengeClaim"]?.string == callback.challenge)
        #expect(expected["timeoutSeconds"]?.int == callback.timeout)
        let binding = callback as? DeviceBindingCallback
        #expect(expected["userId"]?.string == binding?.userId ?? (callback as? DeviceSigningVerifierCallback)?.userId)
        #expect(expected["username"]?.string == binding?.userName)
        #expect(expected["authenticationType"]?.string == binding?.deviceBindingAuthenticationType.rawValue)
        #expect(expected["attestation"]?.bool == binding.map { $0.attestation != .none })
    }
}
