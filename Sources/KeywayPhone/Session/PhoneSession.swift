/// Whole messages to and from the phone, by way of a server that is not trusted with their contents.
protocol Tunnel: AnyObject {
    func send(_ message: Bytes, waiter: Waiter) throws
    /// Waits for the next message; nil once the other side has closed.
    func receive(waiter: Waiter) throws -> Bytes?
}

/// The encrypted conversation with a phone.
struct PhoneSession {
    private enum MessageType: UInt8 {
        case shutdown, ctap, update
    }

    private static let paddingUnit = 32
    private let tunnel: any Tunnel
    private var sending: NoiseCipher
    private var receiving: NoiseCipher

    init(over tunnel: any Tunnel, sending: NoiseCipher, receiving: NoiseCipher) {
        (self.tunnel, self.sending, self.receiving) = (tunnel, sending, receiving)
    }

    /// Runs the handshake.
    init(over tunnel: any Tunnel, handshake: consuming NoiseHandshake, waiter: Waiter) throws {
        try tunnel.send(handshake.writeGreeting(), waiter: waiter)
        guard let reply = try tunnel.receive(waiter: waiter) else { throw KeywayError.phoneHungUp }
        guard try handshake.readReply(reply) == [] else {
            throw KeywayError.phoneFault("the handshake with the phone failed: its reply is not authentic")
        }
        let (sending, receiving) = try handshake.split()
        self.init(over: tunnel, sending: sending, receiving: receiving)
    }

    /// Reads the phone's first message, which holds its getInfo. Unlike later messages, it has no type byte.
    mutating func readInfo(waiter: Waiter) throws -> PhoneInfo { try PhoneInfo(firstMessage: receive(waiter)) }

    /// Sends a CTAP request, and gives the reply with its status byte.
    mutating func exchange(_ request: Bytes, waiter: Waiter) throws -> Bytes {
        try send(.ctap, request, waiter: waiter)
        while true {
            let message = try receive(waiter)
            switch message.first.flatMap(MessageType.init) {
            case .ctap: return Bytes(message.dropFirst())
            case .update: continue
            case .shutdown: throw KeywayError.phoneHungUp
            case nil: throw KeywayError.phoneFault("the phone sent a message of an unknown type")
            }
        }
    }

    /// Ends the conversation, and takes down the phone's prompt. A phone that has answered may be gone already.
    mutating func shutDown() { try? send(.shutdown, [], waiter: .parting) }

    private mutating func send(_ type: MessageType, _ body: Bytes, waiter: Waiter) throws {
        let zeros = -(body.count + 2) & (Self.paddingUnit - 1)
        var message = [type.rawValue] + body
        message += Bytes(zeros: zeros) + [UInt8(zeros)]
        try tunnel.send(sending.seal(message), waiter: waiter)
    }

    private mutating func receive(_ waiter: Waiter) throws -> Bytes {
        guard let sealed = try tunnel.receive(waiter: waiter) else { throw KeywayError.phoneHungUp }
        guard let padded = receiving.open(sealed) else {
            throw KeywayError.phoneFault("a message from the phone could not be decrypted: it was changed on the way")
        }
        guard let zeros = padded.last.map(Int.init), zeros < padded.count else {
            throw KeywayError.phoneFault("the phone sent a message with impossible padding")
        }
        return padded.dropLast(zeros + 1)
    }
}
