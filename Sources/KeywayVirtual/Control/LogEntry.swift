extension VirtualKey {
    /// A command that the key saw.
    public struct LogEntry: Sendable, Equatable {
        /// CTAP's name without "authenticator", such as `makeCredential` or `clientPIN`; `u2fRegister`,
        /// `u2fAuthenticate` or `u2fVersion`; or `unknown`.
        public let command: String
        /// The subcommand's number, where the command has them.
        public private(set) var subcommand: Int?
        /// The site of a CTAP2 registration or assertion.
        public private(set) var relyingPartyID: String?
        /// Whether it was an assertion without a touch, which is how clients look for a credential.
        public private(set) var isSilent = false
        /// The CTAP status, 0 for success; U2F's status word; or nil if the key never answered.
        public let status: Int?
        /// The request as it arrived.
        package let request: Bytes

        /// The request's map, for a CTAP2 command that has one.
        package var parameters: CBOR? { CBOR(decoding: Bytes(request.dropFirst())) }

        init(ctap2 request: Bytes, reply: Bytes?) {
            let known = request.first.flatMap(CTAPCommand.init)
            (command, status, self.request) = (known?.name ?? "unknown", reply?.first.map(Int.init), request)
            let parameters = parameters
            switch known {
            case .makeCredential: relyingPartyID = parameters?[2]?["id"]?.text
            case .getAssertion: (relyingPartyID, isSilent) = (parameters?[1]?.text, parameters?[5]?["up"] == false)
            case .clientPIN, .bioEnrollment, .bioEnrollmentPreview: subcommand = parameters?[2]?.int
            case .credentialManagement, .credentialManagementPreview, .config: subcommand = parameters?[1]?.int
            default: break
            }
        }

        init(u2f request: Bytes, reply: Bytes?) {
            let apdu = APDU(decoding: request)
            let known = apdu.flatMap { U2FCommand(rawValue: $0.ins) }
            (command, self.request) = (known?.name ?? "unknown", request)
            status = reply.flatMap(APDU.Response.init(decoding:)).map { Int($0.status) }
            isSilent = known == .authenticate && apdu?.p1 != U2FMode.signAfterTouch.rawValue
        }
    }

    /// How often the user was troubled.
    public struct Counts: Sendable, Equatable {
        /// Touches given, and taps used.
        public internal(set) var touches = 0
        /// Fingers read, whether they matched or not.
        public internal(set) var fingers = 0
        /// PINs compared, right or wrong.
        public internal(set) var pinChecks = 0
    }
}

extension Controls {
    /// Enough for any test, and a bound on a key that is served for weeks.
    private static let logLength = 10_000

    func record(_ entry: VirtualKey.LogEntry) {
        inspect { state in
            if state.log.count >= 2 * Self.logLength { state.log.removeFirst(Self.logLength) }
            state.log.append(entry)
        }
    }
}
