import Glibc

/// A card's connection to vpcd, the virtual reader for pcscd. Closing it lifts the card.
final class VPCDConnection: CardReader {
    enum Event {
        /// The field went off, came on, or was reset.
        case powerCycle
        case command(Bytes)
    }

    /// Offers T=1.
    private static let answerToReset: Bytes = [0x3B, 0x80, 0x80, 0x01, 0x01]
    private static let (powerOn, askForATR): (Bytes, Bytes) = ([1], [4])

    private let socket: Descriptor
    private let waiter: Waiter
    private var unread = Bytes()
    private var wasSwitchedOn = false
    private(set) var timesPolled = 0
    /// Whether the reader has switched its field on, and then read the ATR.
    private(set) var hasPoweredCard = false

    /// Connects to vpcd on loopback. It never connects to another machine, because the link has no authentication.
    init(port: UInt16, waiter: Waiter) throws(Errno) {
        let type = Int32(SOCK_STREAM.rawValue | SOCK_CLOEXEC.rawValue | SOCK_NONBLOCK.rawValue)
        let socket = Descriptor(owning: try Errno.check { Glibc.socket(AF_INET, type, 0) })
        (self.socket, self.waiter) = (socket, waiter)
        var address = sockaddr_in()
        address.sin_family = sa_family_t(AF_INET)
        address.sin_port = port.bigEndian
        address.sin_addr.s_addr = INADDR_LOOPBACK.bigEndian
        var failure = withUnsafePointer(to: address) { pointer in
            pointer.withMemoryRebound(to: sockaddr.self, capacity: 1) {
                connect(socket.raw, $0, socklen_t(MemoryLayout<sockaddr_in>.size)) == 0 ? 0 : errno
            }
        }
        if failure == EINPROGRESS {
            guard (try? waiter.wait(for: socket.raw, events: POLLOUT, atMost: .seconds(5))) == true else {
                throw Errno(ETIMEDOUT)
            }
            var size = socklen_t(MemoryLayout<Int32>.size)
            getsockopt(socket.raw, SOL_SOCKET, SO_ERROR, &failure, &size)
        }
        guard failure == 0 else { throw Errno(failure) }
        enable(TCP_NODELAY)
    }

    /// The next event; nil if `limit` passes, or if only vpcd's poll for the card came, which is answered here.
    func next(atMost limit: Duration? = nil) throws -> Event? {
        while true {
            if let frame = takeFrame() {
                if frame == Self.powerOn { wasSwitchedOn = true }
                guard frame == Self.askForATR else { return frame.count == 1 ? .powerCycle : .command(frame) }
                timesPolled += 1
                hasPoweredCard = wasSwitchedOn
                try send(Self.answerToReset)
                return nil
            }
            // vpcd writes a length and waits for its acknowledgement; delayed, that costs 40 ms an APDU.
            enable(TCP_QUICKACK)
            guard try waiter.wait(for: socket.raw, atMost: limit) else { return nil }
            unread += try socket.receive()
        }
    }

    func send(_ payload: Bytes) throws {
        try socket.send(Bytes(bigEndian: UInt16(clamping: payload.count)) + payload, waiter: waiter)
    }

    private func takeFrame() -> Bytes? {
        var reader = ByteReader(unread)
        guard let length = reader.bigEndian(UInt16.self), let frame = reader.bytes(Int(length)) else { return nil }
        unread = Bytes(reader.rest)
        return frame
    }

    private func enable(_ option: Int32) {
        var on: Int32 = 1
        setsockopt(socket.raw, Int32(IPPROTO_TCP), option, &on, socklen_t(MemoryLayout<Int32>.size))
    }
}
