import FoundationEssentials
import KeywayJourney
import KeywayVirtual
import TestSupport
import Testing

/// The flows of Ping's page on WebAuthn for iOS, against the public API.
@MainActor @Suite struct WebAuthnTests {
    final class Picker: PlatformAuthenticatorAuthenticationDelegate {
        let pick: ([String]) -> String?
        var offered: [[String]] = []

        init(_ pick: @escaping ([String]) -> String?) { self.pick = pick }

        func selectCredential(keyNames: [String], selectionCallback: @escaping WebAuthnCredentialsSelectionCallback) {
            offered.append(keyNames)
            selectionCallback(pick(keyNames))
        }
    }

    let key = VirtualKey(pin: "1234")
    var keys: KeyAccess { .only(.virtual(key)) }

    @discardableResult
    func register(_ user: String, displayName: String? = nil, deviceName: String? = nil) async throws -> [String] {
        let node = try Steps.registration(of: user, displayName: displayName, keys: keys)
        try await node.first(WebAuthnRegistrationCallback.self).register(node: node, deviceName: deviceName)
        return try parts(node.outcome)
    }

    func parts(_ outcome: String) -> [String] { outcome.split(separator: "::").map(String.init) }

    @Test func authenticatesWithCompletionHandlersAndFillsInTheNode() async throws {
        let registered = try await register("alice")
        let node: any Node = try Steps.webAuthn([:], keys: keys)
        let (picker, given) = (Picker { $0.first }, Locked<String?>(nil))
        for callback in node.callbacks {
            if let authenticationCallback = callback as? WebAuthnAuthenticationCallback {
                authenticationCallback.delegate = picker
                authenticationCallback.authenticate(
                    node: node, window: nil, preferImmediatelyAvailableCredentials: false, usePasskeysIfAvailable: true
                ) { assertion in
                    given.withLock { $0 = assertion }
                } onError: { error in
                    given.withLock { $0 = "\(error)" }
                }
            }
        }
        try await eventually { given.value != nil }
        let outcome = try #require(node as? ContinueNode).outcome
        #expect(given.value == outcome && picker.offered.map(\.count) == [1])
        let sent = parts(outcome)
        try #require(sent.count == 5)
        #expect(sent[0].hasPrefix(#"{"type":"webauthn.get","challenge":"-_9_gA","origin":"https://id.example.com""#))
        let authenticatorData = sent[1].split(separator: ",").compactMap { Int8($0).map(UInt8.init(bitPattern:)) }
        #expect(try Bytes(authenticatorData.prefix(32)) == Crypto.sha256(Bytes("id.example.com".utf8)))
        #expect(sent[3] == registered[2] && sent[4] == "YWxpY2U")
    }

    @Test func withoutTheNodeTheCallerSetsTheOutcome() async throws {
        let node = try Steps.webAuthn([:], keys: keys)
        let failed = Locked<String?>(nil)
        try await node.first(WebAuthnAuthenticationCallback.self).authenticate { _ in
        } onError: { error in
            failed.withLock { $0 = (error as? WebAuthnError)?.convertToWebAuthnOutcome() }
        }.value
        #expect(failed.value == "ERROR::NotAllowedError:noCredential")
        try await register("alice")
        let assertion = try await node.first(WebAuthnAuthenticationCallback.self).authenticate()
        #expect(try node.outcome == "webAuthnOutcome")
        try node.first(HiddenValueCallback.self).setValue(assertion)
        #expect(try parts(node.outcome).last == "YWxpY2U")
    }

    @Test func theDelegateChoosesAmongAccountsEvenOfOneName() async throws {
        for (user, name) in [("zed", "Sam"), ("bob", "Sam"), ("alice", "Alice")] {
            try await register(user, displayName: name)
        }
        let node = try Steps.webAuthn([:], keys: keys)
        let (callback, picker) = (try node.first(WebAuthnAuthenticationCallback.self), Picker { $0[1] })
        callback.delegate = picker
        #expect(try await parts(callback.authenticate(node: node)).last == "Ym9i")
        #expect(picker.offered == [["Alice", "Sam (WW05aQ)", "Sam (ZW1Waw)"]])
    }

    @Test func theDelegateIsNotAskedWhenTheServerNamesTheCredential() async throws {
        let id = try #require(Bytes(base64: try await register("alice")[2]))
        let listed = id.map { String(Int8(bitPattern: $0)) }.joined(separator: ", ")
        let allowing = #"allowCredentials: [{ "type": "public-key", "id": new Int8Array([\#(listed)]).buffer }]"#
        let node = try Steps.webAuthn(["allowCredentials": JSONValue(allowing)], keys: keys)
        let (callback, picker) = (try node.first(WebAuthnAuthenticationCallback.self), Picker { _ in nil })
        callback.delegate = picker
        try await callback.authenticate(node: node)
        #expect(picker.offered.isEmpty)
    }

    @Test(arguments: [nil, "someone else"])
    func noChoiceIsNotAllowed(answer: String?) async throws {
        for user in ["alice", "bob"] { try await register(user) }
        let node = try Steps.webAuthn([:], keys: keys)
        let (callback, picker) = (try node.first(WebAuthnAuthenticationCallback.self), Picker { _ in answer })
        callback.delegate = picker
        #expect(await failure { try await callback.authenticate(node: node) }?.code == .declined)
        #expect(try node.outcome == "ERROR::NotAllowedError:declined" && picker.offered.count == 1)
    }

    @Test(arguments: [(false, false, false), (true, false, true), (true, true, false), (false, true, false)])
    func aPhoneIsOfferedOnlyWhenPasskeysAre(usePasskeys: Bool, preferImmediate: Bool, isOffered: Bool) async throws {
        try await register("alice")
        let phone = AuthenticatorSource(isAttached: false, scan: AuthenticatorSource.virtual(key).scan)
        let node = try Steps.webAuthn([:], keys: .only(phone))
        _ = try? await node.first(WebAuthnAuthenticationCallback.self).authenticate(
            node: node, preferImmediatelyAvailableCredentials: preferImmediate, usePasskeysIfAvailable: usePasskeys)
        #expect(try node.outcome.hasSuffix(isOffered ? "::YWxpY2U" : "unsupported"))
    }

    @Test func aForeignRelyingPartyIsRefusedBeforeTheKeyIsAsked() async throws {
        let node = try Steps.webAuthn(["relyingPartyId": #"rpId: "bank.example","#], keys: keys)
        let error = await failure { try await node.first(WebAuthnAuthenticationCallback.self).authenticate(node: node) }
        #expect(error?.code == .originRefused && key.log.isEmpty)
        #expect(try node.outcome == "ERROR::SecurityError:originRefused")
    }

    @Test func theOutcomeIsJSONOnlyWhereTheServerSaysSo() async throws {
        try await register("alice")
        let node = try Steps.webAuthn(["supportsJsonResponse": true], keys: keys)
        try await node.first(WebAuthnAuthenticationCallback.self).authenticate(node: node)
        let sent = try JSONValue(parsing: Data(node.outcome.utf8))
        #expect(sent["authenticatorAttachment"] == "cross-platform")
        #expect(sent["legacyData"]?.string?.hasSuffix("::YWxpY2U") == true)
    }

    @Test(arguments: [("Desk key", "Desk key"), ("a:::b", "a:b"), ("\"<b>\\\n", "b")])
    func aDeviceNameCannotBreakTheOutcomeOrTheServersScript(name: String, sent: String) async throws {
        #expect(try await register("alice", deviceName: name).dropFirst(3) == [sent])
    }

    @Test(arguments: [
        (KeywayError.Code.timedOut, "ERROR::NotAllowedError:timedOut"),
        (.cancelled, "ERROR::NotAllowedError:cancelled"),
        (.alreadyRegistered, "ERROR::InvalidStateError:alreadyRegistered"), (.keyFull, "ERROR::UnknownError:keyFull"),
        (.invalidInput, "ERROR::UnknownError:invalidInput"), (.noKey, "unsupported"),
        (.missingCapability, "unsupported"),
    ])
    func errorsUseOnlyNamesThatEveryVersionKnows(code: KeywayError.Code, outcome: String) {
        #expect(KeywayError(code, "alice, bob").convertToWebAuthnOutcome() == outcome)
    }
}
