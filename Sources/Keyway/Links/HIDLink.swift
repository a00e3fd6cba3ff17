import Glibc

/// CTAPHID over a hidraw node or a socket.
final class HIDLink: Link {
    enum Medium {
        /// Each write is one report, after a report number of zero.
        case hidraw(ReportSizes)
        /// Bare 64-byte reports.
        case socket
    }

    /// How long a key may take to answer INIT or getInfo, or to finish a reply that it has begun.
    private static let silenceLimit = Duration.seconds(5)

    private(set) var capabilities: CTAPHID.Capabilities = []
    private var device: Descriptor?
    private let medium: Medium
    private let key: AuthenticatorDescription
    private var channel = CTAPHID.broadcastChannel
    private var partialReport = Bytes()
    /// Whether the key dropped the last request because it was serving another program.
    private var wasIgnored = false

    init(_ device: Descriptor, medium: Medium, key: AuthenticatorDescription, waiter: Waiter) throws {
        self.device = device
        self.medium = medium
        self.key = key
        try allocateChannel(waiter: waiter)
    }

    func exchange(
        _ command: CTAPHID.Command, _ payload: Bytes, waiter: Waiter, progress: (CTAPHID.Progress) -> Void
    ) throws -> Bytes {
        // Only INIT is safe to repeat freely, so it finds out when the key listens again.
        if wasIgnored { try allocateChannel(waiter: waiter) }
        var reply = try transact(command, payload, waiter: waiter, progress: progress)
        // A key has few channels, and gives ours away if other programs ask for enough of them.
        if reply.command == .error, reply.payload == [CTAPStatus.invalidChannel.rawValue] {
            try allocateChannel(waiter: waiter)
            reply = try transact(command, payload, waiter: waiter, progress: progress)
        }
        if reply.command == command { return reply.payload }
        guard reply.command == .error, let status = reply.payload.first, status != 0 else {
            throw KeywayError.fault(in: key, "answered with a message of the wrong kind")
        }
        throw CTAPStatus(status)
    }

    func close() { device = nil }

    private func allocateChannel(waiter: Waiter) throws {
        let previous = channel
        channel = CTAPHID.broadcastChannel
        // If the key is busy, the next request goes to the old channel, is refused, and comes here again.
        defer { if channel == CTAPHID.broadcastChannel { channel = previous } }
        // The nonce is no secret. It only tells our INIT from another program's.
        let nonce = Bytes(bigEndian: UInt64.random(in: 0 ... .max))
        var reader = ByteReader(try transact(.initialize, nonce, waiter: waiter) { _ in }.payload)
        guard reader.bytes(8) != nil, let assigned = reader.bigEndian(UInt32.self), reader.bytes(4) != nil,
            let flags = reader.byte()
        else { throw KeywayError.fault(in: key, "refused to open a channel") }
        (channel, wasIgnored) = (assigned, false)
        capabilities = CTAPHID.Capabilities(rawValue: flags)
    }

    /// One request and its reply. Throws `keyBusy` if the key is serving another channel.
    private func transact(
        _ command: CTAPHID.Command, _ payload: Bytes, waiter: Waiter, progress: (CTAPHID.Progress) -> Void
    ) throws -> CTAPHID.Message {
        try waiter.check()
        try send(command, payload)
        let reply: CTAPHID.Message
        do {
            let isInstant = command == .initialize || payload == CTAPCommand.getInfo.request()
            reply = try receiveReply(
                nonce: command == .initialize ? payload : nil, by: isInstant ? .now + Self.silenceLimit : nil,
                waiter: waiter, progress: progress)
        } catch {
            if command == .cbor, !wasIgnored { cancelRequest() }
            throw error
        }
        if reply.command == .error, reply.payload == [CTAPStatus.channelBusy.rawValue] { throw KeywayError.busy(key) }
        return reply
    }

    /// Sends CANCEL, and reads the cancelled request's reply, so that the next program does not find it busy.
    private func cancelRequest() {
        guard (try? send(.cancel, [])) != nil else { return }
        _ = try? receiveReply(nonce: nil, by: nil, waiter: Waiter(deadline: .now + .milliseconds(100))) { _ in }
    }

    private func send(_ command: CTAPHID.Command, _ payload: Bytes) throws {
        let message = CTAPHID.Message(channel: channel, command: command, payload: payload)
        guard let reports = message.reports(size: sizes.output) else { throw CTAPStatus.requestTooLarge }
        guard let device else { throw KeywayError.removed(key) }
        do {
            switch medium {
            case .hidraw: for report in reports { try device.write([0] + report) }
            case .socket: try device.write(Bytes(reports.joined()))
            }
        } catch {
            throw KeywayError.removed(key)
        }
    }

    /// Skips keep-alives, other programs' channels, and answers to their INIT, which bear another nonce.
    ///
    /// While OpenSK waits for one program's touch, it drops the others' reports where it should answer "channel busy".
    /// So INIT is repeated, and a key that only keeps another channel alive is `keyBusy`.
    private func receiveReply(
        nonce: Bytes?, by firstDue: ContinuousClock.Instant?, waiter: Waiter, progress: (CTAPHID.Progress) -> Void
    ) throws
        -> CTAPHID.Message
    {
        var due = firstDue
        var assembly: CTAPHID.Assembly?
        var nextInit = ContinuousClock.now + .seconds(1)
        var (hasAnswered, servesOtherSince) = (false, ContinuousClock.Instant?.none)
        while true {
            let limit = due ?? .now + .seconds(1)
            guard let bytes = try readReport(by: nonce == nil ? limit : min(limit, nextInit), waiter: waiter) else {
                if due == nil {
                    progress(.processing)
                } else if let nonce, .now < limit {
                    try send(.initialize, nonce)
                    nextInit = .now + .seconds(1)
                } else {
                    throw KeywayError.fault(in: key, assembly == nil ? "does not answer" : "cut its reply short")
                }
                continue
            }
            switch CTAPHID.Report(bytes) {
            case .first(let start) where start.message.channel == channel:
                (assembly, hasAnswered) = (start, hasAnswered || nonce == nil)
                if !start.isComplete { due = .now + Self.silenceLimit }
            case .first(let other) where other.message.command == .keepAlive && other.length == 1 && !hasAnswered:
                // Keep-alives from before the request are read at once, and prove nothing.
                let since = servesOtherSince ?? .now
                servesOtherSince = since
                guard .now > since + .milliseconds(250) else { continue }
                wasIgnored = true
                throw KeywayError.busy(key)
            case .continuation(channel, let sequence, let data):
                guard assembly?.append(sequence: sequence, data: data) != false else {
                    throw KeywayError.fault(in: key, "sent its reply out of order")
                }
            default: continue
            }
            guard let message = assembly?.message, assembly?.isComplete == true else { continue }
            assembly = nil
            if message.command == .keepAlive {
                if nonce == nil { due = nil }
                if let status = message.payload.first.flatMap(CTAPHID.Progress.init) { progress(status) }
            } else if message.command == .error || message.payload.starts(with: nonce ?? []) {
                return message
            }
        }
    }

    private func readReport(by due: ContinuousClock.Instant, waiter: Waiter) throws -> Bytes? {
        guard let device else { throw KeywayError.removed(key) }
        while partialReport.count < sizes.input {
            guard .now < due, try waiter.wait(for: device.raw, atMost: due - .now)
            else { return nil }
            var piece = Bytes()
            do {
                piece = try device.read(upTo: sizes.input - partialReport.count)
            } catch {
                if error.code == EAGAIN { continue }
            }
            guard !piece.isEmpty else { throw KeywayError.removed(key) }
            partialReport += piece
        }
        defer { partialReport = [] }
        return partialReport
    }

    private var sizes: ReportSizes { if case .hidraw(let sizes) = medium { sizes } else { ReportSizes() } }
}
