internal import CFido2
import Glibc

/// A `fido_dev_t` whose transport is a ``KeyChannel``. libfido2 builds the requests and runs the PIN protocols and
/// U2F; every message passes through here, where it can be read and mended (see the Workarounds folder).
final class FidoDevice {
    /// Stands between libfido2 and the key for one CTAP2 request, and gives the reply that libfido2 is to see.
    typealias Relay = (CTAPCommand, CBOR?) throws -> CBOR
    /// One of libfido2's functions, given the device and the PIN.
    typealias Function = (OpaquePointer, UnsafePointer<CChar>?) -> Int32

    let channel: KeyChannel
    let info: KeyInfo
    private var raw: OpaquePointer?
    private var request = Bytes()
    /// The arguments of the ``call(prompt:relay:_:)`` under way, which the C callbacks cannot be passed.
    private var relay: Relay?
    private var prompt: KeyChannel.Prompt?
    /// Why the transport failed. libfido2 can only be told that it did.
    private var cause: (any Error)?

    init(channel: KeyChannel, info: KeyInfo) throws {
        self.channel = channel
        self.info = info
        // Both settings are per thread. The handler keeps FIDO_DEBUG from dumping secrets on standard error.
        fido_init(FIDO_DISABLE_U2F_FALLBACK)
        fido_set_log_handler { _ in }
        raw = fido_dev_new()
        // `open` is given nothing but a path, so the path is this object's address.
        var io = fido_dev_io_t(
            open: { path in path.flatMap { UnsafeMutableRawPointer(bitPattern: strtoul($0, nil, 10)) } },
            close: { _ in }, read: { _, _, _, _ in -1 }, write: { _, _, _ in -1 })
        var transport = fido_dev_transport_t(
            rx: { device, command, buffer, capacity, _ in
                FidoDevice.owning(device)?.reply(to: command, in: .init(start: buffer, count: capacity)) ?? -1
            },
            tx: { device, _, bytes, count in
                FidoDevice.owning(device)?.request = Bytes(UnsafeBufferPointer(start: bytes, count: count))
                return 0
            })
        let knownInfo: Relay = { _, _ in self.infoReply }
        try call(relay: knownInfo) { device in
            fido_dev_set_io_functions(device, &io)
            fido_dev_set_transport_functions(device, &transport)
            return fido_dev_open(device, String(UInt(bitPattern: Unmanaged.passUnretained(self).toOpaque())))
        }
    }

    deinit {
        if let raw { fido_dev_close(raw) }
        fido_dev_free(&raw)
    }

    /// Runs one libfido2 function. It throws the link's error or the key's status, in preference to libfido2's code.
    /// `prompt` is announced if the key waits for a touch.
    func call(prompt: KeyChannel.Prompt? = nil, relay: Relay? = nil, _ body: (OpaquePointer) throws -> Int32) throws {
        guard let raw else { throw Self.outOfMemory }
        (self.prompt, self.relay) = (prompt, relay)
        defer { (self.relay, cause, request) = (nil, nil, []) }
        let code = try body(raw)
        if let cause { throw cause }
        switch code {
        case FIDO_OK: return
        case 1...0xFF: throw CTAPStatus(UInt8(code))
        default:
            throw KeywayError.fault(
                in: channel.key, "sent a reply that libfido2 refuses (\(String(cString: fido_strerr(code))))")
        }
    }

    /// Runs one of libfido2's functions that take the PIN last: as a C string, or null if the user is verified otherwise.
    func call(_ verification: VerificationMethod, relay: Relay? = nil, _ body: Function) throws {
        try call(relay: relay) { device in
            if case .pin(let pin) = verification { pin.withCString { body(device, $0) } } else { body(device, nil) }
        }
    }

    /// One authenticatorClientPIN exchange outside libfido2.
    func clientPIN(_ subcommand: CTAP2.ClientPIN.Subcommand, _ fill: (inout CTAP2.ClientPIN.Request) -> Void = { _ in })
        throws -> CTAP2.ClientPIN.Response
    {
        var request = CTAP2.ClientPIN.Request(subcommand)
        request.pinUvAuthProtocol = info.pinProtocol
        fill(&request)
        return try channel.ask(.clientPIN, request.cbor)
    }

    /// Runs `body` with one of libfido2's objects, and frees it.
    static func with<Value>(
        _ new: () -> OpaquePointer?, _ free: (UnsafeMutablePointer<OpaquePointer?>?) -> Void,
        _ body: (OpaquePointer) throws -> Value
    ) throws -> Value {
        var object = new()
        defer { free(&object) }
        guard let pointer = object else { throw outOfMemory }
        return try body(pointer)
    }

    /// Checks the results of libfido2's setters.
    static func set(_ results: Int32...) throws {
        guard let code = results.first(where: { $0 != FIDO_OK }) else { return }
        throw KeywayError(.system, "libfido2 refuses the request (\(String(cString: fido_strerr(code))))")
    }

    private static let outOfMemory = KeywayError(.system, "libfido2 is out of memory")

    private static func owning(_ device: OpaquePointer?) -> FidoDevice? {
        fido_dev_io_handle(device).map { Unmanaged<FidoDevice>.fromOpaque($0).takeUnretainedValue() }
    }

    private func reply(to command: UInt8, in buffer: UnsafeMutableBufferPointer<UInt8>) -> Int32 {
        do {
            let reply = try answer(CTAPHID.Command(command))
            guard reply.count <= buffer.count else { return -1 }
            return Int32(buffer.update(fromContentsOf: reply))
        } catch {
            cause = error
            return -1
        }
    }

    private func answer(_ command: CTAPHID.Command) throws -> Bytes {
        switch command {
        case .initialize: return initReply(nonce: request)
        case .message:
            let isCheck = request.dropFirst().starts(with: [0x02, 0x07])
            let reply = try channel.sendU2F(request, pollsForTouch: !isCheck)
            if reply.status == StatusWord.conditionsNotSatisfied, !isCheck { channel.announce(prompt.take()) }
            if !isCheck, [StatusWord.unknownInstruction, StatusWord.unknownClass].contains(reply.status) {
                throw CTAPStatus.invalidCommand
            }
            return (isCheck ? Self.keyHandleCheckReply(reply) : reply).encoded
        default:
            guard let code = request.first.flatMap(CTAPCommand.init) else { throw CTAPStatus.invalidCommand }
            let parameters = CBOR(decoding: Bytes(request.dropFirst()))
            let reply =
                try relay?(code, parameters) ?? channel.send(supportedForm(of: code), parameters, prompt: prompt)
            return [CTAPStatus.ok.rawValue] + (reply == [:] ? [] : reply.encoded)
        }
    }
}
