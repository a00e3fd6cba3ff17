/// FIDO over ISO 7816-4, in short APDUs only, on top of any way to send one.
struct CardProtocol {
    /// The longest reply that is gathered. It is far above any real one, and stops a card that always announces more.
    private static let replyLimit = 65536
    let transmit: (Bytes) throws -> Bytes

    /// What the FIDO applet speaks; nil if the card has none.
    func selectApplet() throws -> CTAPHID.Capabilities? {
        let reply = try exchange(APDU(cla: 0, ins: 0xA4, p1: 4, data: APDU.fidoApplet))
        guard reply.status == StatusWord.ok else { return nil }
        // "U2F_V2" leaves open whether the card has CTAP2 too. getInfo settles that.
        return reply.data.starts(with: "U2F_V2".utf8) ? .cbor : [.cbor, .noU2F]
    }

    /// Whether the applet answers U2F's VERSION or, failing that, knows a made-up key handle for another key's.
    func speaksU2F() throws -> Bool {
        let check = APDU(cla: 0, ins: 2, p1: 7, data: Bytes(zeros: 64) + [64] + Bytes(zeros: 64))
        return try exchange(APDU(cla: 0, ins: 3)).status == StatusWord.ok
            || exchange(check).status == StatusWord.wrongData
    }

    /// Whether the card has the NDEF tag that is all a YubiKey from firmware 5.7 on shows until it has had USB power.
    func isRestrictedYubiKey() throws -> Bool {
        let tag = APDU(cla: 0, ins: 0xA4, p1: 4, data: [0xD2, 0x76, 0x00, 0x00, 0x85, 0x01, 0x01])
        let file = APDU(cla: 0, ins: 0xA4, p2: 0x0C, data: [0xE1, 0x04], expectedLength: nil)
        guard try [tag, file].allSatisfy({ try exchange($0).status == StatusWord.ok }) else { return false }
        return try exchange(APDU(cla: 0, ins: 0xB0)).data.contains(Bytes("yubico.com/getting-started".utf8))
    }

    /// A CTAP2 request, and its reply with the status byte.
    func ctap2(_ request: Bytes, waiter: Waiter, progress: (CTAPHID.Progress) -> Void) throws -> Bytes {
        // P1 tells the card that it may answer "still working", and be asked again.
        var reply = try exchange(APDU(cla: 0x80, ins: 0x10, p1: 0x80, data: request))
        if reply.status == StatusWord.wrongParameters {
            reply = try exchange(APDU(cla: 0x80, ins: 0x10, data: request))
        }
        while reply.status == StatusWord.keepAlive {
            if let status = reply.data.first.flatMap(CTAPHID.Progress.init) { progress(status) }
            try waiter.pause(.milliseconds(50))
            reply = try exchange(APDU(cla: 0x80, ins: 0x11))
        }
        switch reply.status {
        case StatusWord.ok: return reply.data
        // A card with U2F alone may refuse getInfo with any status word.
        case _ where request == CTAPCommand.getInfo.request(): throw CTAPStatus.invalidCommand
        case StatusWord.unknownInstruction, StatusWord.unknownClass: throw CTAPStatus.invalidCommand
        case StatusWord.wrongLength: throw CTAPStatus.invalidLength
        default:
            throw KeywayError(
                .keyFault, "the card answered with status \(Bytes(bigEndian: reply.status).hex)",
                remedy: "lift it off the reader and try again")
        }
    }

    /// Sends a command in pieces and gathers the pieces of its reply.
    func exchange(_ command: APDU) throws -> APDU.Response {
        var reply = APDU.Response()
        var last = Bytes()
        for piece in command.chained where reply.status == StatusWord.ok {
            reply = try send(piece)
            last = piece
        }
        // 6Cxx: send it again, expecting exactly xx bytes.
        if reply.status >> 8 == 0x6C { reply = try send(last.dropLast() + [UInt8(truncatingIfNeeded: reply.status)]) }
        // 61xx: more is waiting. Cards differ on the class that GET RESPONSE must have.
        var cla = command.cla
        while reply.status >> 8 == 0x61 {
            let length = UInt8(truncatingIfNeeded: reply.status)
            var next = try send([cla, 0xC0, 0, 0, length])
            if cla != 0, next.status == StatusWord.unknownClass || next.status == StatusWord.unknownInstruction {
                cla = 0
                next = try send([cla, 0xC0, 0, 0, length])
            }
            reply = APDU.Response(reply.data + next.data, status: next.status)
            guard reply.data.count <= Self.replyLimit, !next.data.isEmpty || next.status >> 8 != 0x61 else {
                throw KeywayError(.keyFault, "the card's reply never ends")
            }
        }
        return reply
    }

    private func send(_ command: Bytes) throws -> APDU.Response {
        guard let reply = APDU.Response(decoding: try transmit(command)) else {
            throw KeywayError(
                .keyFault, "the card's reply has no status", remedy: "lift it off the reader and try again")
        }
        return reply
    }
}
