/// The instruction byte of a U2F request.
enum U2FCommand: UInt8, CaseIterable {
    case register = 1
    case authenticate, version

    var name: String {
        switch self {
        case .register: "u2fRegister"
        case .authenticate: "u2fAuthenticate"
        case .version: "u2fVersion"
        }
    }
}

/// The P1 byte of U2F's authenticate.
enum U2FMode: UInt8 {
    case signAfterTouch = 3
    case check = 7
    case signSilently = 8
}

extension StatusWord {
    static let commandNotAllowed: UInt16 = 0x6986
    static let unexplained: UInt16 = 0x6F00
}

/// FIDO U2F Raw Message Formats 1.2. Its credentials and CTAP2's are the same, so either protocol can use them.
extension CommandHandler {
    func answer(u2f request: Bytes) throws -> APDU.Response {
        session.sequence = nil
        guard let apdu = APDU(decoding: request) else { return .init(status: StatusWord.wrongLength) }
        guard apdu.cla == 0 else { return .init(status: StatusWord.unknownClass) }
        guard profile.speaksU2F, let command = U2FCommand(rawValue: apdu.ins) else {
            return .init(status: StatusWord.unknownInstruction)
        }
        do {
            try applyInjectedFaults(before: command.name) { VirtualKey.LogEntry(u2f: request, reply: nil).isSilent }
            guard allowsU2F else { return .init(status: StatusWord.commandNotAllowed) }
            switch command {
            case .register: return try register(apdu.data)
            case .authenticate: return try authenticate(apdu.data, mode: U2FMode(rawValue: apdu.p1))
            case .version:
                return apdu.data.isEmpty ? .init(Bytes("U2F_V2".utf8)) : .init(status: StatusWord.wrongLength)
            }
        } catch is CTAPStatus {
            return .init(status: StatusWord.unexplained)
        }
    }

    private func register(_ data: Bytes) throws -> APDU.Response {
        guard data.count == 64 else { return .init(status: StatusWord.wrongLength) }
        guard pollPresence() else { return .init(status: StatusWord.conditionsNotSatisfied) }
        let (challenge, application) = (Bytes(data.prefix(32)), Bytes(data.suffix(32)))
        let idLength = UInt8(clamping: profile.credentialIDLength)
        let (credential, key) = try store.makeCredential(.p256, rpIDHash: application, idLength: Int(idLength))
        let point = try key.publicKey.point()
        let signed = [[0], application, challenge, credential.id, point].flatMap { $0 }
        let flaws = controls.takeFlaws(of: U2FCommand.register.name, isAssertion: false)
        let signature = try TestAttestation.signingKey().sign(flaws.signedBytes(for: signed))
        return .init([[5], point, [idLength], credential.id, TestAttestation.u2fCertificate, signature].flatMap { $0 })
    }

    private func authenticate(_ data: Bytes, mode: U2FMode?) throws -> APDU.Response {
        var reader = ByteReader(data)
        guard let challenge = reader.bytes(32), let application = reader.bytes(32), let length = reader.byte(),
            let id = reader.bytes(Int(length)), reader.rest.isEmpty
        else { return .init(status: StatusWord.wrongLength) }
        guard let mode else { return .init(status: StatusWord.wrongParameters) }
        guard let credential = try store.read({ try $0.credentials(ids: [id], rpIDHash: application) }).first,
            credential.kind == .p256, credential.protection != .required
        else { return .init(status: StatusWord.wrongData) }
        guard mode == .signSilently || mode == .signAfterTouch && pollPresence() else {
            return .init(status: StatusWord.conditionsNotSatisfied)
        }
        let isTouched = mode == .signAfterTouch
        let flaws = isTouched ? controls.takeFlaws(of: U2FCommand.authenticate.name, isAssertion: true) : Flaws()
        guard let count = try store.advanceCounters(of: [credential]).first ?? nil else {
            throw CTAPStatus.noCredentials
        }
        let signed = AuthenticatorData.encode(
            rpIDHash: application, flags: isTouched && !flaws.clearedFlags.contains(.userPresent) ? .userPresent : [],
            signCount: flaws.signCount ?? count)
        let signature = try credential.privateKey().sign(flaws.signedBytes(for: signed + challenge))
        return .init(Bytes(signed.dropFirst(32)) + signature)
    }
}
