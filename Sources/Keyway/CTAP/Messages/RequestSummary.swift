extension CTAP2 {
    /// The authenticator data in a reply, status included, to a registration or an assertion. Nil for any other reply.
    package static func authenticatorData(inReply reply: Bytes, to command: CTAPCommand?) -> Bytes? {
        guard command == .makeCredential || command == .getAssertion || command == .getNextAssertion else { return nil }
        return CBOR(decoding: Bytes(reply.dropFirst()))?[0x02]?.bytes
    }

    /// What a log may say about a request. It holds no secret, and can be made from any bytes.
    package struct RequestSummary: Sendable, Equatable, CustomStringConvertible {
        /// The request's command. Nil if CTAP defines none with that number.
        package let command: CTAPCommand?
        /// The subcommand's number, where the command has them.
        package private(set) var subcommand: Int?
        /// The site of a registration or an assertion.
        package private(set) var rpID: String?
        /// Whether it is an assertion with up=false.
        package private(set) var isSilent = false
        /// Whether it is a registration or an assertion with a pinUvAuthParam that is not empty.
        private(set) var isAuthenticated = false

        /// Reads a command byte and its parameters.
        package init(_ request: Bytes) {
            self.init(request.first.flatMap(CTAPCommand.init), CBOR(decoding: Bytes(request.dropFirst())))
        }

        /// Picks members out one by one, so that a request which a key refuses as malformed is still described.
        package init(_ command: CTAPCommand?, _ parameters: CBOR?) {
            self.command = command
            switch command {
            case .makeCredential: rpID = parameters?[0x02]?["id"]?.text
            case .getAssertion: (rpID, isSilent) = (parameters?[0x01]?.text, parameters?[0x05]?["up"] == false)
            case .clientPIN, .bioEnrollment, .bioEnrollmentPreview: subcommand = parameters?[0x02]?.int
            case .credentialManagement, .credentialManagementPreview, .config: subcommand = parameters?[0x01]?.int
            default: break
            }
            let pinUvAuthParam = rpID == nil ? nil : parameters?[command == .makeCredential ? 0x08 : 0x06]
            isAuthenticated = pinUvAuthParam?.bytes?.isEmpty == false
        }

        /// Such as `clientPIN getKeyAgreement` or `getAssertion (up=false)`.
        package var description: String {
            let name = command?.name ?? "unknown"
            guard let subcommand else { return isSilent ? "\(name) (up=false)" : name }
            let known: Any? =
                switch command {
                case .clientPIN: ClientPIN.Subcommand(rawValue: subcommand)
                case .config: Config.Subcommand(rawValue: subcommand)
                case .bioEnrollment, .bioEnrollmentPreview: BioEnrollment.Subcommand(rawValue: subcommand)
                default: CredentialManagement.Subcommand(rawValue: subcommand)
                }
            return "\(name) \(known ?? subcommand)"
        }
    }
}
