/// The reader that a card lies on. It delivers command APDUs and power changes, and takes the responses.
protocol CardReader {
    func next(atMost limit: Duration?) throws -> VPCDConnection.Event?
    func send(_ payload: Bytes) throws
}

/// The key as a contactless card (CTAP 2.1, 11.3). The reader's field powers it, so its PIN tokens and
/// reset window are separate from those of USB and the socket.
final class CardInterface: Host {
    /// Ends a command whose client has stopped polling for its answer. `next` is what the reader sent instead.
    private struct Abandoned: Error {
        let next: VPCDConnection.Event?
    }

    private enum Instruction {
        static let select: UInt8 = 0xA4
        static let getResponse: UInt8 = 0xC0
        static let message: UInt8 = 0x10
        static let poll: UInt8 = 0x11
        static let deselect: UInt8 = 0x12
    }

    private static let ctapClass: UInt8 = 0x80
    /// The P1 of a message whose client will poll, and that of a poll which cancels.
    private static let (willPoll, cancel): (UInt8, UInt8) = (0x80, 0x11)
    private static let longestMessage = 65533
    private static let pollLimit = Duration.seconds(10)

    private let reader: any CardReader
    private let served: OpenPorts
    private var session: ClientSession
    private var isSelected = false
    private var chain: APDU?
    private var unsent: APDU.Response?
    private var clientPolls = false

    init(_ reader: any CardReader, _ served: OpenPorts) {
        self.reader = reader
        self.served = served
        session = ClientSession(PowerCycle(since: served.key.controls.now, isCard: true))
    }

    /// Serves until `isDone`, or until the connection fails or the key is unplugged.
    func run(until isDone: () -> Bool) throws {
        var event: VPCDConnection.Event?
        while event != nil || !isDone() {
            do {
                try handle(event ?? reader.next(atMost: .seconds(1)))
                event = nil
            } catch let abandoned as Abandoned {
                event = abandoned.next
            }
        }
    }

    var lockWaiter: Waiter { served.waiter }

    /// Does nothing: a card sends its status only in answer to a poll, in ``wait(for:atMost:progress:)``.
    func report(_ progress: CTAPHID.Progress) {}

    func wait(for descriptor: Int32, atMost limit: Duration, progress: CTAPHID.Progress) throws {
        guard clientPolls else {
            _ = try served.waiter.wait(for: descriptor, atMost: limit)
            return
        }
        try reader.send(APDU.Response([progress.rawValue], status: StatusWord.keepAlive).encoded)
        let deadline = ContinuousClock.now + Self.pollLimit
        var event: VPCDConnection.Event?
        while event == nil, .now < deadline { event = try reader.next(atMost: deadline - .now) }
        guard case .command(let bytes) = event, let apdu = APDU(decoding: bytes), apdu.cla == Self.ctapClass,
            apdu.ins == Instruction.poll
        else { throw Abandoned(next: event) }
        if apdu.p1 == Self.cancel { throw CTAPStatus.keepAliveCancel }
    }

    private func handle(_ event: VPCDConnection.Event?) throws {
        switch event {
        case .powerCycle:
            session = ClientSession(PowerCycle(since: served.key.controls.now, isCard: true))
            (isSelected, chain, unsent) = (false, nil, nil)
        case .command(let bytes): try reader.send(respond(to: bytes).encoded)
        case nil: break
        }
    }

    /// Joins a chained command, and cuts a long response into pieces (ISO 7816-4).
    private func respond(to bytes: Bytes) throws -> APDU.Response {
        let (earlier, rest) = (chain, unsent)
        (chain, unsent) = (nil, nil)
        guard var apdu = APDU(decoding: bytes) else { return .init(status: StatusWord.wrongLength) }
        let isChained = apdu.cla & APDU.chainingBit != 0
        apdu.cla &= ~APDU.chainingBit
        guard apdu.cla == 0 || apdu.cla == Self.ctapClass else { return .init(status: StatusWord.unknownClass) }
        if let earlier, (earlier.cla, earlier.ins) == (apdu.cla, apdu.ins) { apdu.data = earlier.data + apdu.data }
        guard apdu.data.count <= Self.longestMessage else { return .init(status: StatusWord.wrongLength) }
        if isChained {
            chain = apdu
            return .init()
        }
        let missing = APDU.Response(status: StatusWord.conditionsNotSatisfied)
        let response = apdu.ins == Instruction.getResponse ? rest ?? missing : try perform(apdu)
        let isExtended = bytes.count >= 7 && bytes[4] == 0
        let room = min(apdu.expectedLength ?? (isExtended ? .max : 256), Self.longestMessage)
        guard response.data.count > room else { return response }
        unsent = .init(Bytes(response.data.dropFirst(room)), status: response.status)
        let moreFollows = 0x6100 | UInt16(UInt8(exactly: response.data.count - room) ?? 0)
        return .init(Bytes(response.data.prefix(room)), status: moreFollows)
    }

    private func perform(_ apdu: APDU) throws -> APDU.Response {
        if apdu.cla == 0, apdu.ins == Instruction.select {
            isSelected = apdu.p1 == 4 && apdu.data == APDU.fidoApplet
            guard isSelected else { return .init(status: StatusWord.fileNotFound) }
            return .init(Bytes((served.offersU2F ? "U2F_V2" : "FIDO_2_0").utf8))
        }
        guard isSelected else { return .init(status: StatusWord.conditionsNotSatisfied) }
        clientPolls = apdu.cla == Self.ctapClass && apdu.p1 == Self.willPoll
        guard apdu.cla == Self.ctapClass else {
            return try answer(.message, apdu.extended).flatMap(APDU.Response.init(decoding:))
                ?? .init(status: StatusWord.conditionsNotSatisfied)
        }
        guard served.key.profile.speaksCTAP2 else { return .init(status: StatusWord.unknownClass) }
        switch apdu.ins {
        case Instruction.message:
            guard clientPolls || apdu.p1 == 0, apdu.p2 == 0 else { return .init(status: StatusWord.wrongParameters) }
            return .init(try answer(.cbor, apdu.data) ?? [CTAPStatus.channelBusy.rawValue])
        case Instruction.poll: return .init(status: StatusWord.conditionsNotSatisfied)
        case Instruction.deselect:
            guard apdu.p1 == 1 else { return .init(status: StatusWord.wrongParameters) }
            isSelected = false
            return .init()
        default: return .init(status: StatusWord.unknownInstruction)
        }
    }

    private func answer(_ kind: CTAPHID.Command, _ request: Bytes) throws -> Bytes? {
        try served.answer(kind, request, from: self, session: session)
    }
}
