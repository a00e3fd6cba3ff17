import FoundationEssentials
import KeywayBinding
import KeywayVirtual
import TestSupport
import Testing

/// A data folder, a security key, and the two callbacks as AM sends them.
struct Rig {
    let folder: TemporaryFolder
    let key = VirtualKey(profile: .fingerprint)

    init() throws {
        BindingModule.registerCallbacks()
        folder = try TemporaryFolder()
    }

    var storage: UserKeyStorageConfig { UserKeyStorageConfig(folder: folder.path) }
    var storedKeys: [UserKey] { get async throws { try await BindingModule.getAllKeys(storageConfig: storage) } }

    func binding(_ type: String = "NONE", user: String = "alice") throws -> DeviceBindingCallback {
        try callback(
            "DeviceBinding",
            ["userId": "id=\(user)", "username": JSONValue(user), "authenticationType": JSONValue(type)],
            inputs: ["jws", "deviceName", "deviceId", "clientError"])
    }

    func signing(user: String? = "alice") throws -> DeviceSigningVerifierCallback {
        try callback(
            "DeviceSigningVerifier", ["userId": user.map { "id=\($0)" } ?? .null], inputs: ["jws", "clientError"])
    }

    @discardableResult
    func bind(
        _ type: String = "NONE", user: String = "alice", isolation: isolated (any Actor)? = #isolation,
        _ configure: (DeviceBindingConfig) -> Void = { _ in }
    )
        async throws -> JWS
    {
        let callback = try binding(type, user: user)
        _ = try await callback.bind { config in
            config.userKeyStorage = storage
            configure(config)
        }.get()
        return try JWS(callback)
    }

    @discardableResult
    func sign(
        user: String? = "alice", isolation: isolated (any Actor)? = #isolation,
        _ configure: (DeviceBindingConfig) -> Void = { _ in }
    ) async throws -> JWS {
        let callback = try signing(user: user)
        _ = try await callback.sign { config in
            config.userKeyStorage = storage
            configure(config)
        }.get()
        return try JWS(callback)
    }

    static func step(_ type: String, _ own: [String: JSONValue], inputs: [String]) -> JSONValue {
        let outputs = own.merging(["challenge": "+/9/gA==", "title": "Sign in", "timeout": 600]) { $1 }
        let callback: JSONValue = [
            "type": "\(type)Callback", "output": JSONValue(outputs.map { ["name": JSONValue($0), "value": $1] }),
            "input": JSONValue(inputs.map { ["name": "IDToken1\($0)", "value": ""] }),
        ]
        return ["authId": "secret-auth-id", "callbacks": [callback]]
    }

    private func callback<Kind>(_ type: String, _ own: [String: JSONValue], inputs: [String]) throws -> Kind {
        let step = Self.step(type, own, inputs: inputs)
        let keys = KeyAccess(sources: [.virtual(key)], interaction: ScriptedInteraction())
        let node = try ContinueNode(json: step.json(), origin: "https://id.example.com", keys: keys)
        return try #require(node.callbacks.first as? Kind)
    }
}

struct JWS {
    let header: JSONValue
    let claims: JSONValue
    let signature: Bytes
    private let signed: Bytes

    init(_ callback: Callback) throws {
        let parts = try #require(callback.input(suffix: "jws")?.string).split(separator: ".").map(String.init)
        let decoded = parts.compactMap { Bytes(base64: $0) }
        try #require(decoded.count == 3)
        (header, claims, signature) = (
            try JSONValue(parsing: decoded[0]), try JSONValue(parsing: decoded[1]), decoded[2]
        )
        signed = Bytes("\(parts[0]).\(parts[1])".utf8)
    }

    var point: Bytes { [4] + ["x", "y"].flatMap { header["jwk"]?[$0]?.string.flatMap { Bytes(base64: $0) } ?? [] } }

    func isSigned(by point: Bytes) -> Bool {
        let integers = signature.chunks(of: 32).flatMap { half -> Bytes in
            let digits = Bytes(half.drop { $0 == 0 })
            let value = (digits.first ?? 0x80) < 0x80 ? digits : [0] + digits
            return [2, UInt8(value.count)] + value
        }
        let der = [0x30, UInt8(integers.count)] + integers
        return signature.count == 64 && PublicKey(.p256, point: point)?.isValid(signature: der, for: signed) == true
    }
}

/// Gives its answers in turn, and then cancels.
class CustomPinCollector: PinCollector {
    var answers: [String]
    var prompts: [Prompt] = []

    nonisolated init(_ answers: String...) { self.answers = answers }

    func collectPin(prompt: Prompt, completion: @escaping @Sendable (String?) -> Void) {
        prompts.append(prompt)
        completion(answers.isEmpty ? nil : answers.removeFirst())
    }
}

final class Notes: Sendable {
    private let lines = Locked<[String]>([])

    var logger: Logger { Logger { _, line in self.lines.withLock { $0.append(line) } } }
    var text: String { lines.value.joined(separator: "\n") }
}

func status(isolation: isolated (any Actor)? = #isolation, of body: () async throws -> Any) async
    -> DeviceBindingStatus?
{
    do {
        _ = try await body()
        return nil
    } catch {
        return error as? DeviceBindingStatus
    }
}
