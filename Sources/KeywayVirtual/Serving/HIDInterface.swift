/// The key's side of CTAPHID (CTAP 2.1, 11.2) on one wire.
///
/// One thread reads the wire and runs the commands. A command that waits for a touch calls back here, so that
/// keep-alives go out, and CANCEL, INIT and other channels are still answered.
final class HIDInterface: Host {
    /// Ends a command that nobody waits for any more. It gets no answer.
    private struct Abandoned: Error {}

    private static let keepAliveInterval = Duration.milliseconds(100)
    /// How long a message may pause between two of its reports.
    private static let reportLimit = Duration.seconds(3)

    private let wire: any ReportWire
    private let served: OpenPorts
    private let session: ClientSession
    private var waiter: Waiter { served.waiter }
    private var arrived: ArraySlice<WireEvent> = []
    private var lastChannel: UInt32 = 0
    private var assembly: (message: CTAPHID.Assembly, expiry: ContinuousClock.Instant)?
    /// The channel whose command is running.
    private var busyChannel: UInt32?
    private var nextKeepAlive = ContinuousClock.now

    init(_ wire: any ReportWire, _ served: OpenPorts) {
        self.wire = wire
        self.served = served
        session = ClientSession(served.key.controls.powerUp().power)
    }

    /// Serves until the wire fails or the key is unplugged.
    func run() throws {
        while true {
            try handleArrivals()
            if try waiter.wait(for: wire.descriptor, atMost: assembly.map { $0.expiry - .now }) {
                arrived = try wire.receive()[...]
            } else if let stalled = assembly?.message.message.channel {
                assembly = nil
                try refuse(.timeout, on: stalled)
            }
        }
    }

    var lockWaiter: Waiter { waiter }

    func report(_ progress: CTAPHID.Progress) throws {
        nextKeepAlive = .now + Self.keepAliveInterval
        if let busyChannel { try send(.keepAlive, [progress.rawValue], on: busyChannel) }
    }

    func wait(for descriptor: Int32, atMost limit: Duration, progress: CTAPHID.Progress) throws {
        try handleArrivals()
        if nextKeepAlive <= .now { try report(progress) }
        let ready = try waiter.ready(among: [wire.descriptor, descriptor], atMost: min(limit, nextKeepAlive - .now))
        guard ready.contains(wire.descriptor) else { return }
        arrived = try wire.receive()[...]
        try handleArrivals()
    }

    private func handleArrivals() throws {
        while let event = arrived.popFirst() {
            guard case .report(let bytes) = event else {
                assembly = nil
                if busyChannel != nil { throw Abandoned() }
                continue
            }
            switch CTAPHID.Report(bytes) {
            case .first(let start): try begin(start)
            case .continuation(let channel, let sequence, let data): try extend(channel, sequence: sequence, data: data)
            case nil: continue
            }
        }
    }

    private func begin(_ start: CTAPHID.Assembly) throws {
        let (channel, command) = (start.message.channel, start.message.command)
        guard channel != 0, channel <= lastChannel || channel == CTAPHID.broadcastChannel && command == .initialize
        else {
            return try refuse(.invalidChannel, on: channel)
        }
        let interruptsItself = assembly?.message.message.channel == channel
        if interruptsItself { assembly = nil }
        if command == .initialize { return try initialize(start) }
        if command == .cancel {
            if channel == busyChannel { throw CTAPStatus.keepAliveCancel }
            return
        }
        if interruptsItself { return try refuse(.invalidSequence, on: channel) }
        guard busyChannel == nil, assembly == nil else { return try refuse(.channelBusy, on: channel) }
        guard start.length <= CTAPHID.maximumPayload() else { return try refuse(.invalidLength, on: channel) }
        try advance(start)
    }

    /// A continuation that belongs to no message is ignored.
    private func extend(_ channel: UInt32, sequence: UInt8, data: Bytes) throws {
        guard var message = assembly?.message, message.message.channel == channel else { return }
        assembly = nil
        guard message.append(sequence: sequence, data: data) else { return try refuse(.invalidSequence, on: channel) }
        try advance(message)
    }

    private func advance(_ message: CTAPHID.Assembly) throws {
        if message.isComplete { try perform(message.message) } else { assembly = (message, .now + Self.reportLimit) }
    }

    /// Answers INIT. On the broadcast channel it allocates a new one; on any other it abandons that channel's command.
    private func initialize(_ start: CTAPHID.Assembly) throws {
        let channel = start.message.channel
        guard start.length == 8 else { return try refuse(.invalidLength, on: channel) }
        let isNew = channel == CTAPHID.broadcastChannel
        if isNew { lastChannel = lastChannel % (CTAPHID.broadcastChannel - 1) + 1 }
        var reply = start.message.payload + Bytes(bigEndian: isNew ? lastChannel : channel)
        reply += [2, 1, 0, 0, served.key.capabilities.rawValue]  // The protocol's version, then the device's.
        try send(.initialize, reply, on: channel)
        if channel == busyChannel { throw Abandoned() }
    }

    private func perform(_ request: CTAPHID.Message) throws {
        let (channel, profile) = (request.channel, served.key.profile)
        switch request.command {
        case .ping: try send(.ping, request.payload, on: channel)
        case .wink: try request.payload.isEmpty ? send(.wink, [], on: channel) : refuse(.invalidLength, on: channel)
        case .cbor where profile.speaksCTAP2, .message where profile.speaksU2F:
            guard !request.payload.isEmpty else { return try refuse(.invalidLength, on: channel) }
            (busyChannel, nextKeepAlive) = (channel, .now)
            defer { busyChannel = nil }
            do {
                guard let reply = try served.answer(request.command, request.payload, from: self, session: session)
                else {
                    return try refuse(.channelBusy, on: channel)
                }
                try send(request.command, reply, on: channel)
            } catch is Abandoned {}
        default: try refuse(.invalidCommand, on: channel)
        }
    }

    private func refuse(_ status: CTAPStatus, on channel: UInt32) throws {
        try send(.error, [status.rawValue], on: channel)
    }

    private func send(_ command: CTAPHID.Command, _ payload: Bytes, on channel: UInt32) throws {
        guard let reports = CTAPHID.Message(channel: channel, command: command, payload: payload).reports() else {
            return try refuse(.other, on: channel)
        }
        try wire.send(reports, waiter: waiter)
    }
}
