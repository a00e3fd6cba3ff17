import Dispatch
import KeywayBinding
import KeywayVirtual
import TestSupport
import Testing

/// A view model as an iOS developer writes one from Ping's guides.
@MainActor
private final class SignInModel: PlatformAuthenticatorAuthenticationDelegate, PinCollector, UserKeySelector {
    let storage: UserKeyStorageConfig
    var log: [String] = []
    var isDone = false

    init(storage: UserKeyStorageConfig) { self.storage = storage }

    func note(_ line: String) {
        dispatchPrecondition(condition: .onQueue(.main))
        log.append(line)
    }

    func handle(_ node: any Node) {
        for callback in node.callbacks {
            if let registration = callback as? WebAuthnRegistrationCallback {
                registration.register(node: node, window: nil, deviceName: "Desk") { _ in
                    self.note("registered")
                    self.submit(node)
                } onError: { error in
                    self.note("\(error)")
                    self.submit(node)
                }
            } else if let authentication = callback as? WebAuthnAuthenticationCallback {
                authentication.delegate = self
                authentication.authenticate(
                    window: nil, preferImmediatelyAvailableCredentials: false, usePasskeysIfAvailable: true
                ) { assertion in
                    for case let hidden as HiddenValueCallback in node.callbacks where hidden.isWebAuthnOutcome {
                        hidden.setValue(assertion)
                    }
                    self.submit(node)
                } onError: { error in
                    self.note("\(error)")
                    self.submit(node)
                }
            } else if let binding = callback as? DeviceBindingCallback {
                handleDeviceBinding(callback: binding) { self.submit(node) }
            } else if let signing = callback as? DeviceSigningVerifierCallback {
                handleDeviceSigning(callback: signing) { self.submit(node) }
            }
        }
    }

    func submit(_ node: any Node) {
        node.next { (session: Session?, node: Node?, error: Error?) in
            if let node { return self.handle(node) }
            self.note(session == nil ? "failed: \((error as? KeywayError)?.code.rawValue ?? "")" : "signed in")
            self.isDone = true
        }
    }

    func handleDeviceBinding(callback: DeviceBindingCallback, onNext: @escaping () -> Void) {
        Task {
            let result = await callback.bind { config in
                config.userKeyStorage = storage
                let prompt = Prompt(title: "New PIN", subtitle: "", description: "")
                config.deviceAuthenticator = AppPinAuthenticator(
                    config: AppPinConfig(prompt: prompt, pinRetry: 5, pinCollector: self))
            }
            if case .failure(let error) = result { note("\(error)") }
            onNext()
        }
    }

    func handleDeviceSigning(callback: DeviceSigningVerifierCallback, onNext: @escaping () -> Void) {
        Task {
            let result = await callback.sign { config in
                config.userKeyStorage = storage
                config.claims = ["amount": "100.00"]
                config.pinCollector = self
                config.userKeySelector = self
            }
            if case .failure(let error) = result { note("\(error)") }
            onNext()
        }
    }

    func selectCredential(keyNames: [String], selectionCallback: @escaping WebAuthnCredentialsSelectionCallback) {
        note("accounts: \(keyNames.joined(separator: " "))")
        selectionCallback(keyNames.last)
    }

    func collectPin(prompt: Prompt, completion: @escaping @Sendable (String?) -> Void) {
        note(prompt.title)
        completion("1234")
    }

    func selectKey(userKeys: [UserKey], prompt: Prompt) async -> UserKey? {
        note("users: \(userKeys.map(\.username).joined(separator: " "))")
        return userKeys.last
    }
}

@MainActor
@Suite struct PortedAppTests {
    let rig: Rig

    init() throws { rig = try Rig() }

    private func run(_ server: LoopbackServer) async throws -> [String] {
        let model = SignInModel(storage: rig.storage)
        let keys = KeyAccess(sources: [.virtual(rig.key)], interaction: ScriptedInteraction())
        let journey = server.journey(keys: keys)
        model.handle(await journey.start("Login"))
        try await eventually { model.isDone }
        return model.log
    }

    private func webAuthn(registering user: String? = nil) -> LoopbackServer.Reply {
        var data: JSONValue = ["_type": "WebAuthn", "challenge": "+/9/gA==", "userVerification": "required"]
        if let user {
            (data["userId"], data["userName"]) = (JSONValue(user), JSONValue(user))
            data["pubKeyCredParams"] = #"[{"type":"public-key","alg":-7}]"#
            data["authenticatorSelection"] = #"{"requireResidentKey":true}"#
        }
        let outcome: JSONValue = [
            "type": "HiddenValueCallback", "output": [["name": "id", "value": "webAuthnOutcome"]],
            "input": [["name": "IDToken2", "value": "webAuthnOutcome"]],
        ]
        let metadata: JSONValue = ["type": "MetadataCallback", "output": [["name": "data", "value": data]]]
        return .ok((["authId": "id", "callbacks": [metadata, outcome]] as JSONValue).description)
    }

    @Test func registersAndAuthenticates() async throws {
        let server = try LoopbackServer(
            webAuthn(registering: "alice"), webAuthn(registering: "bob"), webAuthn(), .success)
        #expect(try await run(server) == ["registered", "registered", "accounts: alice bob", "signed in"])
        #expect(server.requests.last?.contains(#"::bob""#) == true)
    }

    @Test func theAsyncFormsNeedNoMainThread() throws {
        let server = try LoopbackServer(webAuthn(registering: "alice"), webAuthn(), .success)
        let journey = server.journey(keys: KeyAccess(sources: [.virtual(rig.key)], interaction: ScriptedInteraction()))
        try blockingTheMainThread { [rig] in
            var node = await journey.start("Login")
            try await #require(node.callbacks.first as? WebAuthnRegistrationCallback).register(node: node)
            node = await node.next()
            try await #require(node.callbacks.first as? WebAuthnAuthenticationCallback).authenticate(node: node)
            try await rig.bind()
            try await rig.sign()
        }
        #expect(server.requests.count == 2)
    }

    @Test func bindsAndSigns() async throws {
        let server = try LoopbackServer(
            .binding("APPLICATION_PIN"), .binding("APPLICATION_PIN", user: "bob"), .signing, .refusal)
        #expect(
            try await run(server) == ["New PIN", "New PIN", "users: alice bob", "Sign in", "failed: journeyRefused"])
    }
}
