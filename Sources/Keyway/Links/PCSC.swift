internal import CPCSC

/// A result code of pcsc-lite other than success.
struct PCSCStatus: Error, Equatable {
    let code: Int

    static let unknownReader = Self(code: 0x8010_0009)
    static let sharingViolation = Self(code: 0x8010_000B)
    static let noCard = Self(code: 0x8010_000C)
    static let notTransacted = Self(code: 0x8010_0016)
    static let readerUnavailable = Self(code: 0x8010_0017)
    static let noService = Self(code: 0x8010_001D)
    static let serviceStopped = Self(code: 0x8010_001E)
    static let noReaders = Self(code: 0x8010_002E)
    static let unresponsiveCard = Self(code: 0x8010_0066)
    static let unpoweredCard = Self(code: 0x8010_0067)
    static let resetCard = Self(code: 0x8010_0068)
    static let removedCard = Self(code: 0x8010_0069)
    static let securityViolation = Self(code: 0x8010_006A)

    static func check(_ code: Int) throws { if code != 0 { throw Self(code: code) } }

    /// Whether the card left in the middle of a call.
    var meansLifted: Bool { self == .removedCard || self == .noCard }

    func error(reader: String? = nil) -> KeywayError {
        let place = reader.map { "the reader \($0.quoted)" } ?? "the reader"
        switch self {
        case .noService, .serviceStopped:
            return KeywayError(
                .smartCardServiceUnavailable, "the smart-card service pcscd, which NFC needs, is not running",
                remedy: "sudo apt install pcscd && sudo systemctl enable --now pcscd.socket")
        case .securityViolation:
            return KeywayError(
                .noPermission, "the smart-card service pcscd refuses this user",
                remedy: Remedy(
                    "add a polkit rule that grants org.debian.pcsc-lite.access_pcsc and access_card",
                    adding: "; `keyway doctor` prints one"),
                fact: .cardServiceRefused)
        case .sharingViolation:
            return KeywayError(
                .keyBusy, "another program holds \(place)", remedy: "close it; for GnuPG: gpgconf --kill scdaemon")
        case .noCard, .removedCard, .notTransacted, .unresponsiveCard, .unpoweredCard, .resetCard, .unknownReader,
            .readerUnavailable:
            return KeywayError(
                .keyRemoved, "the key was removed from \(place)", remedy: "keep it on the reader until the end")
        default: return KeywayError(.system, "pcscd failed with code 0x\(String(code, radix: 16))")
        }
    }
}

/// A connection to pcscd, and through it to at most one card. Calls block, some without limit.
package final class PCSCContext {
    package struct Reader: Equatable, Sendable {
        package let name: String
        package let hasCard: Bool
        package let isHeldExclusively: Bool
        /// Changes when a card comes or goes.
        let cardIdentity: Bytes
        /// Whether the card has the ATR that a reader makes up for a contactless one (PC/SC part 3, 3.1.3.2.3).
        let isContactless: Bool
    }

    private static let library = Result { try PCSCLibrary() }
    private let pcsc: PCSCLibrary
    private var context = 0
    private var card: Int?
    private var cardProtocol: UInt = 0

    private enum Constant {
        static let systemScope: UInt = 2
        static let shared: UInt = 2, direct: UInt = 3
        static let eitherProtocol: UInt = 3
        static let leaveCard: UInt = 0, unpowerCard: UInt = 2
        static let present: UInt = 0x20, exclusive: UInt = 0x80, mute: UInt = 0x200
        static let channelID: UInt = 0x0002_0110
    }

    init() throws {
        pcsc = try Self.library.get()
        try PCSCStatus.check(pcsc.establishContext(Constant.systemScope, nil, nil, &context))
    }

    deinit {
        disconnect()
        if context != 0 { _ = pcsc.releaseContext(context) }
    }

    func readers() throws -> [Reader] {
        var (names, length) = (Bytes(zeros: 8192), UInt(8192))
        let status = pcsc.listReaders(context, nil, &names, &length)
        if status == PCSCStatus.noReaders.code { return [] }
        try PCSCStatus.check(status)
        return names.prefix(Int(clamping: length)).split(separator: 0).compactMap {
            try? reader(named: String(decoding: $0, as: UTF8.self))
        }
    }

    func reader(named name: String) throws -> Reader {
        var state = pcsc_reader_state()
        try name.withCString { characters in
            state.reader = characters
            try PCSCStatus.check(pcsc.getStatusChange(context, 0, &state, 1))
        }
        let atr = withUnsafeBytes(of: state.atr) { Bytes($0.prefix(Int(clamping: state.atr_length))) }
        return Reader(
            name: name, hasCard: state.event_state & (Constant.present | Constant.mute) == Constant.present,
            isHeldExclusively: state.event_state & Constant.exclusive != 0,
            cardIdentity: Bytes(bigEndian: state.event_state >> 16) + atr,
            isContactless: atr.count > 4 && atr[0] == 0x3B && atr[1] >> 4 == 8 && atr[2...3] == [0x80, 0x01])
    }

    /// The reader's USB bus and address, if its driver tells. The card is not touched.
    func usbAddress(of reader: String) -> USBAddress? {
        var (handle, unused, channel, length) = (0, UInt(0), UInt32(0), UInt(4))
        guard pcsc.connect(context, reader, Constant.direct, 0, &handle, &unused) == 0 else { return nil }
        defer { _ = pcsc.disconnect(handle, Constant.leaveCard) }
        guard pcsc.getAttribute(handle, Constant.channelID, &channel, &length) == 0, channel >> 16 == 0x20 else {
            return nil
        }
        return USBAddress(bus: Int(channel >> 8 & 0xFF), device: Int(channel & 0xFF))
    }

    /// Takes the card for this program alone until ``disconnect(poweringOff:)``, so that none switches its applet.
    func connect(to reader: String, powerCycling: Bool) throws {
        disconnect()
        var handle = 0
        try PCSCStatus.check(
            pcsc.connect(context, reader, Constant.shared, Constant.eitherProtocol, &handle, &cardProtocol))
        card = handle
        if powerCycling {
            try PCSCStatus.check(
                pcsc.reconnect(handle, Constant.shared, Constant.eitherProtocol, Constant.unpowerCard, &cardProtocol))
        }
        try PCSCStatus.check(pcsc.beginTransaction(handle))
    }

    func transmit(_ command: Bytes) throws -> Bytes {
        guard let card else { throw PCSCStatus.removedCard }
        var request = pcsc_io_request(protocol: cardProtocol, length: UInt(MemoryLayout<pcsc_io_request>.size))
        var (reply, length) = (Bytes(zeros: 65538), UInt(65538))
        try PCSCStatus.check(pcsc.transmit(card, &request, command, UInt(command.count), nil, &reply, &length))
        // Some readers report success, and no reply, when the card leaves in the middle of an exchange.
        guard length > 0 else { throw PCSCStatus.removedCard }
        return Bytes(reply.prefix(Int(clamping: length)))
    }

    func disconnect(poweringOff: Bool = false) {
        guard let handle = card else { return }
        card = nil
        _ = pcsc.endTransaction(handle, Constant.leaveCard)
        _ = pcsc.disconnect(handle, poweringOff ? Constant.unpowerCard : Constant.leaveCard)
    }
}

/// pcsc-lite's `LONG` and `DWORD` are C longs.
private struct PCSCLibrary: Sendable {
    typealias Out<Value> = UnsafeMutablePointer<Value>
    let establishContext: @convention(c) (UInt, UnsafeRawPointer?, UnsafeRawPointer?, Out<Int>) -> Int
    let releaseContext: @convention(c) (Int) -> Int
    let listReaders: @convention(c) (Int, UnsafePointer<CChar>?, Out<UInt8>, Out<UInt>) -> Int
    let getStatusChange: @convention(c) (Int, UInt, Out<pcsc_reader_state>, UInt) -> Int
    let connect: @convention(c) (Int, UnsafePointer<CChar>, UInt, UInt, Out<Int>, Out<UInt>) -> Int
    let reconnect: @convention(c) (Int, UInt, UInt, UInt, Out<UInt>) -> Int
    let disconnect: @convention(c) (Int, UInt) -> Int
    let beginTransaction: @convention(c) (Int) -> Int
    let endTransaction: @convention(c) (Int, UInt) -> Int
    let getAttribute: @convention(c) (Int, UInt, Out<UInt32>, Out<UInt>) -> Int
    let transmit:
        @convention(c) (
            Int, Out<pcsc_io_request>, UnsafePointer<UInt8>, UInt, Out<pcsc_io_request>?, Out<UInt8>, Out<UInt>
        ) -> Int

    init() throws {
        let library: SharedLibrary
        do {
            library = try SharedLibrary("libpcsclite.so.1", package: "libpcsclite1", purpose: "for NFC")
        } catch let error as KeywayError where error.fact != .notInstalled {
            throw KeywayError(.smartCardServiceUnavailable, error.message, remedy: error.fullRemedy)
        } catch {
            throw KeywayError(
                .smartCardServiceUnavailable, "libpcsclite and pcscd, which NFC needs, are not installed",
                remedy: "sudo apt install libpcsclite1 pcscd")
        }
        establishContext = try library.function("SCardEstablishContext")
        releaseContext = try library.function("SCardReleaseContext")
        listReaders = try library.function("SCardListReaders")
        getStatusChange = try library.function("SCardGetStatusChange")
        connect = try library.function("SCardConnect")
        reconnect = try library.function("SCardReconnect")
        disconnect = try library.function("SCardDisconnect")
        beginTransaction = try library.function("SCardBeginTransaction")
        endTransaction = try library.function("SCardEndTransaction")
        getAttribute = try library.function("SCardGetAttrib")
        transmit = try library.function("SCardTransmit")
    }
}
