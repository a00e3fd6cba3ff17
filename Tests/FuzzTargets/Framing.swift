@testable import Keyway
@testable import KeywayVirtual

extension FuzzTarget {
    /// CTAPHID and APDUs. The input is a list of packets, which goes to the virtual key as USB reports and as a
    /// reader's commands, and to the client as a card's replies.
    static let framing = FuzzTarget(
        name: "framing",
        seeds: {
            let make = CTAPCommand.makeCredential.request(Sample.makeCredential)
            let messages: [CTAPHID.Message] = [
                .init(channel: CTAPHID.broadcastChannel, command: .initialize, payload: Bytes(zeros: 8)),
                .init(channel: 1, command: .ping, payload: Bytes(zeros: 70)), .init(channel: 1, command: .wink),
                .init(channel: 1, command: .cbor, payload: make), .init(channel: 1, command: .cancel),
                .init(channel: 1, command: .message, payload: Sample.u2fRegister.extended),
            ]
            let commands = [
                APDU(cla: 0, ins: 0xA4, p1: 4, data: APDU.fidoApplet), APDU(cla: 0x90, ins: 0x10, data: [1]),
                APDU(cla: 0x80, ins: 0x10, p1: 0x80, data: Bytes(make.dropFirst())), APDU(cla: 0, ins: 0xC0),
                APDU(cla: 0, ins: 3), APDU(cla: 0x80, ins: 0x12, p1: 1),
            ]
            let replies: [Bytes] = [Bytes("U2F_V2".utf8) + [0x90, 0], [0x6C, 2], [0, 0xA0, 0x61, 1], [1, 0x90, 0]]
            let lists = [messages.flatMap { $0.reports() ?? [] }, commands.flatMap(\.chained), replies]
            let reportDescriptor: Bytes = [0x06, 0xD0, 0xF1, 0x95, 0x40, 0x81, 0x02, 0x95, 0x40, 0x91, 0x02]
            return lists.map { CBOR.list($0).encoded } + [reportDescriptor]
        },
        check: { input in
            try checkRoundTrips(input)
            let sizes = ReportSizes(fidoDescriptor: input)
            if let sizes { try require(min(sizes.input, sizes.output) >= 8, "a report has room for its header") }
            guard let packets = CBOR(decoding: input)?.messages else { return sizes != nil }
            let served = try OpenPorts(Sample.key(), insertion: 0, ports: .init()) { _ in }
            let results = try [serveUSB(packets, served), serveCard(packets, served), readCard(packets)]
            return results.contains(true)
        })
}

private struct Exhausted: Error {}

private func checkRoundTrips(_ payload: Bytes) throws {
    if let apdu = APDU(decoding: payload), !apdu.data.isEmpty {
        try require(APDU(decoding: apdu.extended)?.data == apdu.data, "an extended APDU reads back")
    }
    let pieces = APDU(cla: 0, ins: 0, data: payload).chained.compactMap(APDU.init(decoding:))
    try require(pieces.flatMap(\.data) == payload, "a chain of APDUs reads back")
    let message = CTAPHID.Message(channel: 1, command: .ping, payload: payload)
    guard let reports = message.reports(size: 64 - payload.count % 57) else { return }
    try require(assemble(reports) == message, "a message reads back from reports of any size")
}

private func assemble(_ reports: [Bytes]) -> CTAPHID.Message? {
    guard case .first(var assembly) = reports.first.flatMap(CTAPHID.Report.init) else { return nil }
    for report in reports.dropFirst() {
        guard case .continuation(_, let sequence, let data) = CTAPHID.Report(report),
            assembly.append(sequence: sequence, data: data)
        else { return nil }
    }
    return assembly.isComplete ? assembly.message : nil
}

private func serveUSB(_ packets: [Bytes], _ served: OpenPorts) throws -> Bool {
    let wire = try ScriptedWire(packets.map { Bytes($0.prefix(64)) + Bytes(zeros: 64 - $0.count) })
    do { try HIDInterface(wire, served).run() } catch is Exhausted {}
    return wire.wasServed
}

private func serveCard(_ packets: [Bytes], _ served: OpenPorts) throws -> Bool {
    let reader = ScriptedReader(packets)
    do { try CardInterface(reader, served).run { false } } catch is Exhausted {}
    return reader.wasServed
}

private func readCard(_ packets: [Bytes]) throws -> Bool {
    var replies = packets[...]
    let card = CardProtocol { command in
        try require(command.count <= 261 && APDU(decoding: command) != nil, "the client sends only short APDUs")
        guard let reply = replies.popFirst() else { throw KeywayError.cancelled }
        return reply
    }
    // The deadline has passed, which spares the pause after "still working".
    let reply = try unlessRefused { () -> Bytes? in
        guard try card.selectApplet() != nil else { return nil }
        do { return try card.ctap2([0x0B], waiter: Waiter(deadline: .now)) { _ in } } catch is CTAPStatus { return nil }
    }
    return (reply ?? nil) != nil
}

private final class ScriptedWire: ReportWire {
    private let readable: Wakeup
    private var reports: ArraySlice<Bytes>
    private(set) var wasServed = false

    init(_ reports: [Bytes]) throws {
        (readable, self.reports) = (try Wakeup(), reports[...])
        readable.raise()
    }

    var descriptor: Int32 { readable.descriptor }

    func receive() throws -> [WireEvent] {
        guard let report = reports.popFirst() else { throw Exhausted() }
        return [.report(report)]
    }

    func send(_ reports: [Bytes], waiter: Waiter) throws {
        try require(reports.allSatisfy { $0.count == 64 }, "the key sends whole reports")
        let message = try require(assemble(reports), "the key sends whole messages")
        wasServed = wasServed || message.command != .error
    }
}

private final class ScriptedReader: CardReader {
    private var commands: ArraySlice<Bytes>
    private var owesReply = false
    private(set) var wasServed = false

    init(_ commands: [Bytes]) { self.commands = commands[...] }

    func next(atMost limit: Duration?) throws -> VPCDConnection.Event? {
        try require(!owesReply, "the card answers every command")
        guard let command = commands.popFirst() else { throw Exhausted() }
        owesReply = !command.isEmpty
        return command.isEmpty ? .powerCycle : .command(command)
    }

    func send(_ payload: Bytes) throws {
        try require(owesReply, "the card speaks only when asked")
        owesReply = false
        let reply = try require(APDU.Response(decoding: payload), "the card's reply has a status")
        wasServed = wasServed || reply.status == StatusWord.ok
    }
}
