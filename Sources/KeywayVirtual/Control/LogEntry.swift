import FoundationEssentials

extension VirtualKey {
    /// A command that the key saw.
    public struct LogEntry: Sendable, Equatable {
        /// CTAP's name without "authenticator", such as `makeCredential` or `clientPIN`; `u2fRegister`,
        /// `u2fAuthenticate` or `u2fVersion`; `signal`; or `unknown`.
        public let command: String
        /// The CTAP status, 0 for success; U2F's status word; or nil if the key never answered.
        public let status: Int?
        /// The injected faults that struck it, such as `bad-signature`.
        public fileprivate(set) var faults: [String] = []
        /// The request as it arrived.
        package let request: Bytes
        /// When the command ended.
        let time = Date()
        private let isU2F: Bool
        /// The flags that the key signed, if this is a registration or an assertion that succeeded.
        private(set) var flags: AuthenticatorData.Flags?

        /// The subcommand's number, where the command has them.
        public var subcommand: Int? { summary?.subcommand }
        /// The site of a CTAP2 registration or assertion.
        public var relyingPartyID: String? { summary?.rpID }

        /// Whether it was an assertion without a touch, which is how clients look for a credential.
        public var isSilent: Bool {
            summary?.isSilent
                ?? (command == U2FCommand.authenticate.name
                    && APDU(decoding: request)?.p1 != U2FMode.signAfterTouch.rawValue)
        }

        /// The request's map, for a CTAP2 command that has one.
        package var parameters: CBOR? { CBOR(decoding: Bytes(request.dropFirst())) }

        /// Decoded only when the log is read, which most tests never do.
        private var summary: CTAP2.RequestSummary? { isU2F ? nil : CTAP2.RequestSummary(request) }

        init(ctap2 request: Bytes, reply: Bytes?) {
            let known = request.first.flatMap(CTAPCommand.init)
            command = known?.name ?? (request.first == Signal.command ? "signal" : "unknown")
            status = reply?.first.map(Int.init)
            (self.request, isU2F) = (request, false)
            let authenticatorData = reply.flatMap { CTAP2.authenticatorData(inReply: $0, to: known) }
            // The flags follow the rp id's hash.
            flags = authenticatorData?.dropFirst(32).first.map(AuthenticatorData.Flags.init)
        }

        init(u2f request: Bytes, reply: Bytes?) {
            let known = APDU(decoding: request).flatMap { U2FCommand(rawValue: $0.ins) }
            let response = reply.flatMap(APDU.Response.init(decoding:))
            (command, status) = (known?.name ?? "unknown", response.map { Int($0.status) })
            (self.request, isU2F) = (request, true)
            // A U2F signature starts with its user-presence byte.
            flags = known == .authenticate ? response?.data.first.map(AuthenticatorData.Flags.init) : nil
        }

        /// Whether the requests and the statuses are equal, whenever the key saw them.
        public static func == (a: LogEntry, b: LogEntry) -> Bool {
            (a.command, a.request, a.status) == (b.command, b.request, b.status)
        }
    }

    /// How often the key has asked something of its user.
    public struct Counts: Sendable, Equatable {
        /// Touches given, and taps used.
        public internal(set) var touches = 0
        /// Fingers read, whether they matched or not.
        public internal(set) var fingers = 0
        /// PINs compared, right or wrong.
        public internal(set) var pinChecks = 0
    }
}

extension VirtualKey.LogEntry {
    private static let flagNames: KeyValuePairs<AuthenticatorData.Flags, String> = [
        .userPresent: "UP", .userVerified: "UV", .backupEligible: "BE", .backedUp: "BS", .attestedCredential: "AT",
        .extensions: "ED",
    ]
    /// U2F's names for its status words, without their prefix.
    private static let statusWordNames = [
        StatusWord.ok: "NO_ERROR", StatusWord.conditionsNotSatisfied: "CONDITIONS_NOT_SATISFIED",
        StatusWord.wrongData: "WRONG_DATA", StatusWord.wrongLength: "WRONG_LENGTH",
        StatusWord.unknownClass: "CLA_NOT_SUPPORTED", StatusWord.unknownInstruction: "INS_NOT_SUPPORTED",
    ]

    /// The entry as the control socket's `log` gives it.
    var json: JSONValue {
        let statusName = status.flatMap {
            isU2F ? Self.statusWordNames[UInt16(clamping: $0)] : CTAPStatus(UInt8(clamping: $0)).name
        }
        return .object([
            "command": command, "subcommand": subcommand, "rpId": relyingPartyID, "silent": .flag(isSilent),
            "status": .nullable(status), "statusName": statusName,
            "flags": flags.map { set in
                JSONValue(Self.flagNames.filter { set.contains($0.key) }.map { JSONValue($0.value) })
            },
            "faults": faults.isEmpty ? nil : faults,
            "time": time.formatted(Date.ISO8601FormatStyle(includingFractionalSeconds: true)),
        ])
    }
}

extension Controls {
    /// Enough for any test, and a bound on a key that is served for weeks.
    private static let logLength = 10_000

    func record(_ entry: VirtualKey.LogEntry) {
        var entry = entry
        inspect { state in
            entry.faults = exchange(&state.struck, with: [])
            if state.log.count >= 2 * Self.logLength { state.log.removeFirst(Self.logLength) }
            state.log.append(entry)
        }
        for fault in entry.faults { Trace.log("virtual key: the injected fault \(fault) struck \(entry.command)") }
    }
}
