import FoundationEssentials

/// The name that Ping's SDK gives to the errors of a ceremony.
public typealias WebAuthnError = KeywayError

extension KeywayError {
    private static let unsupportedCodes: Set<Code> = [
        .noKey, .noPermission, .smartCardServiceUnavailable, .missingCapability, .noSharedAlgorithm,
    ]
    /// The `DOMException` names that every version of the node accepts. Any other makes some version throw.
    private static let portableNames = ["NotAllowedError", "InvalidStateError", "NotSupportedError", "SecurityError"]

    /// This error as the value of the HiddenValueCallback.
    ///
    /// The server gets the ``code`` and not the message, which may name the accounts on a key or a local path.
    public func convertToWebAuthnOutcome() -> String {
        guard !Self.unsupportedCodes.contains(code) else { return "unsupported" }
        let name = code == .cancelled ? "NotAllowedError" : Self.portableNames.first { $0 == exceptionName }
        return "ERROR::\(name ?? "UnknownError"):\(code)"
    }
}

/// A request for WebAuthn. It takes the place of the metadata or the script that carries the options.
public class WebAuthnCallback: Callback, @unchecked Sendable {
    static let outcomeID = "webAuthnOutcome"

    /// Whether the server takes the outcome as JSON, as it does from 8.0 on.
    public var supportsJsonResponse: Bool { ServerOptions(self)?.flag("supportsJsonResponse") ?? false }

    /// Replaces the callback that carries WebAuthn options with a typed one. Other nodes send metadata and scripts
    /// too, so this is done only in a step that has the `webAuthnOutcome` field.
    static func recognise(among callbacks: [Callback]) -> [Callback] {
        guard outcomeField(among: callbacks) != nil else { return callbacks }
        return callbacks.map { callback in
            guard let options = ServerOptions(callback) else { return callback }
            return options.isRegistration
                ? WebAuthnRegistrationCallback(json: callback.json)
                : WebAuthnAuthenticationCallback(json: callback.json)
        }
    }

    static func outcomeField(among callbacks: [Callback]) -> Callback? {
        callbacks.first { $0.type == "HiddenValueCallback" && $0.outputText("id") == outcomeID }
    }

    func standardOptions() throws -> JSONValue {
        guard let options = ServerOptions(self) else {
            throw KeywayError(.invalidInput, "the callback carries no WebAuthn options")
        }
        return try options.standard()
    }

    /// Runs a ceremony that gives the parts of an outcome, and puts the outcome or the error into `node`.
    func perform(
        in node: (any Node)?, offeringPhone: Bool,
        _ ceremony: (Origin, KeyAccess) async throws -> (parts: [String], attachment: AuthenticatorAttachment?)
    ) async throws -> String {
        let field = node.flatMap { Self.outcomeField(among: $0.callbacks) }
        do {
            let context = try requireContext()
            let (parts, attachment) = try await ceremony(context.origin, context.keys.offering(phone: offeringPhone))
            let plain = parts.joined(separator: "::")
            let wrapped = JSONValue.object(["legacyData": plain, "authenticatorAttachment": attachment?.rawValue])
            let outcome = supportsJsonResponse ? wrapped.description : plain
            field?.inputText = outcome
            return outcome
        } catch {
            let failure = KeywayError(error)
            let outcome = failure.convertToWebAuthnOutcome()
            // A conditional request takes "unsupported" as a reason to ask again.
            let wouldLoop = outcome == "unsupported" && ServerOptions(self)?.flag("conditional") == true
            field?.inputText = wouldLoop ? "ERROR::NotSupportedError:\(failure.code)" : outcome
            throw failure
        }
    }

    /// Runs the async form for a caller with completion handlers.
    func start(
        _ onSuccess: @escaping @MainActor (String) -> Void, _ onError: @escaping @MainActor (any Error) -> Void,
        _ work: @escaping @Sendable () async throws -> String
    ) -> Task<Void, Never> {
        Task {
            do { await onSuccess(try await work()) } catch { await onError(error) }
        }
    }
}

extension KeyAccess {
    fileprivate func offering(phone: Bool) throws -> KeyAccess {
        guard !phone else { return self }
        var keys = self
        keys.sources = sources.filter(\.isAttached)
        if fallback?.isAttached == false { keys.fallback = nil }
        guard !keys.sources.isEmpty || keys.fallback != nil else {
            throw KeywayError(
                .noKey, "the journey has no source of attached keys",
                remedy: "to offer a phone, pass usePasskeysIfAvailable and not preferImmediatelyAvailableCredentials")
        }
        return keys
    }
}

extension Data {
    /// As JavaScript prints an `Int8Array`. The server throws on a number above 127.
    var signedDecimals: String { map { String(Int8(bitPattern: $0)) }.joined(separator: ",") }
}
