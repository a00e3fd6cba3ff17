extension KeywayError.Code {
    /// What answers on the socket is not a desk that speaks this version of the protocol.
    public static let remoteMismatch = Self("remoteMismatch", .failure, exception: "UnknownError")
}

extension KeywayError {
    /// The error as it crosses to the other host. Its texts stay behind, since they can name accounts and keys.
    var remoteMessage: JSONValue {
        .object(["error": code.rawValue, "status": code.category.rawValue, "exception": exceptionName])
    }

    /// The error that a desk reported for `relyingPartyID`; nil if `message` is not one.
    init?(remote message: JSONValue, relyingPartyID: String) {
        guard let name = message["error"]?.string, name.utf8.count <= 64, name.allSatisfy({ $0.isASCII && $0.isLetter })
        else { return nil }
        let status = message["status"]?.int.flatMap(Int32.init(exactly:)).flatMap(Category.init)
        let known = Self.remoteCauses.first { $0.code.rawValue == name }
        let code = known?.code ?? Code(name, status.flatMap { $0 == .interrupted ? nil : $0 } ?? .failure)
        let cause = known?.cause ?? "the ceremony failed on the desk (\(name))"
        self.init(code, cause, remedy: Self.remoteRemedy(for: code, relyingPartyID: relyingPartyID))
        if let exception = message["exception"]?.string, exception.hasSuffix("Error") {
            exceptionName = exception.printable.truncated(toBytes: 64)
        }
    }

    private static func remoteRemedy(for code: Code, relyingPartyID: String) -> Remedy {
        switch code {
        case .originRefused:
            Remedy(
                "have the desk serve that rp id, and check the origin",
                hint: "check --origin, and that `keyway serve` on the desk has --rp \(relyingPartyID.shellQuoted); "
                    + "the desk shows the cause")
        case .missingCapability:
            Remedy(
                "the desk says what is lacking; prf and largeBlob cross only if it allows secrets",
                hint: "the desk shows what is lacking; largeBlob needs `keyway serve --allow-secrets` there")
        case .accountChoiceNeeded:
            Remedy(
                "serve the key from a terminal, or name the account on the desk",
                hint: "run `keyway serve` on a terminal, or give it --account")
        case .keyBusy: "try again when the desk is free"
        case .alreadyRegistered:
            "sign in with it, or register another key; only the desk can agree to replace a passkey"
        default: "the desk shows the details, and what to do"
        }
    }

    private static let remoteCauses: [(code: Code, cause: String)] = [
        (.originRefused, "the desk does not serve this rp id, origin or AppID"),
        (.remoteMismatch, "the desk speaks another version of the protocol"),
        (.invalidInput, "the desk refused the options"),
        (.malformedInput, "the desk could not read the request"),
        (.limitExceeded, "the request is past one of the desk's limits"),
        (.unsupportedOptions, "the desk refused the options"),
        (.noKey, "no security key is attached to the desk"),
        (.keyRemoved, "the key on the desk was removed"),
        (.noPermission, "the desk may not open its key"),
        (.keyBusy, "the desk is busy: its key is in use, or too many requests are waiting"),
        (.smartCardServiceUnavailable, "the desk's smart-card service is not available"),
        (.missingCapability, "the desk or its key lacks something that the options require"),
        (.noSharedAlgorithm, "the key on the desk has none of the server's algorithms"),
        (.keyFull, "the key on the desk is full"),
        (.keyFault, "the key on the desk failed"),
        (.noCredential, "no key on the desk holds a matching credential"),
        (.alreadyRegistered, "the key on the desk is already registered"),
        (.accountChoiceNeeded, "several accounts match, and none was chosen on the desk"),
        (.keyChoiceNeeded, "several keys are attached to the desk, and none was chosen"),
        (.pinRequired, "the key's PIN is needed, and was not given on the desk"),
        (.wrongPIN, "the PIN that was given on the desk is wrong"),
        (.pinTemporarilyBlocked, "the key on the desk takes no more PINs until it is plugged in again"),
        (.pinBlocked, "the PIN of the key on the desk is blocked"),
        (.pinNotSet, "the key on the desk has no PIN, and verification is required"),
        (.pinChangeRequired, "the PIN of the key on the desk must be changed first"),
        (.verificationFailed, "the key on the desk did not verify the user"),
        (.timedOut, "the key on the desk was not touched in time"),
        (.declined, "the request was declined on the desk"),
        (.system, "a system call failed on the desk"),
        (.missingLibrary, "a library is missing on the desk"),
    ]
}

extension Remedy {
    static func serveOnDesk(path: String) -> Remedy {
        Remedy(
            "serve the key on the desk, and forward its socket to this path",
            hint: "on the desk, run `keyway serve --socket key.sock --rp ID`, and connect with ssh -R "
                + "\(path.shellQuoted):\"$PWD\"/key.sock")
    }
}
