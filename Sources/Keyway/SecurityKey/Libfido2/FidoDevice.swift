internal import CFido2
import Glibc

/// A `fido_dev_t` whose transport is a ``KeyChannel``. libfido2 builds the requests and runs the PIN protocols and
/// U2F; every message passes through here, where it can be read and mended (see Workarounds.swift).
final class FidoDevice {
    /// Stands between libfido2 and the key for one CTAP2 request, and gives the reply that libfido2 is to see.
    typealias Relay = (CTAPCommand, CBOR?) throws -> CBOR

    let channel: KeyChannel
    let info: KeyInfo
    /// What the key answered to an id that it could not make sense of. If nothing is found, that may have been the one.
    var unexplainedStatus: CTAPStatus?
    private var raw: OpaquePointer?
    private var request = Bytes()
    private var relay: Relay?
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
        let knownInfo: Relay = { _, _ in Workaround.infoForLibfido2(info) }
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
    func call(relay: Relay? = nil, _ body: (OpaquePointer) throws -> Int32) throws {
        guard let raw else { throw Self.outOfMemory }
        self.relay = relay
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

    /// What a relay does with a request that it has no business with.
    func forward(_ command: CTAPCommand, _ parameters: CBOR?) throws -> CBOR {
        try channel.send(Workaround.finalCommand(for: command, info), parameters)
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
        case .initialize:
            // The link has its own channel. This is the nonce, a made-up channel, versions and the capabilities.
            return request + [0, 0, 0, 1, 2, 0, 0, 0, info.speaksCTAP2 ? CTAPHID.Capabilities.cbor.rawValue : 0]
        case .message:
            let reply = try channel.sendU2F(request)
            let isCheck = request.dropFirst().starts(with: [0x02, 0x07])
            if reply.status == StatusWord.conditionsNotSatisfied, !isCheck { channel.promptForTouch() }
            return (isCheck ? Workaround.keyHandleCheck(reply) : reply).encoded
        default:
            guard let code = request.first.flatMap(CTAPCommand.init) else { throw CTAPStatus.invalidCommand }
            let reply = try (relay ?? forward)(code, CBOR(decoding: Bytes(request.dropFirst())))
            return [CTAPStatus.ok.rawValue] + (reply == [:] ? [] : reply.encoded)
        }
    }
}

/// How the user is verified for a request.
enum Proof {
    case none
    case fingerprint
    case pin(Secret)
    /// Already done: the pinUvAuthParam that libfido2 made for this client data hash.
    case authorization(Bytes)

    var isVerified: Bool { if case .none = self { false } else { true } }
    var uvOption: fido_opt_t { if case .fingerprint = self { FIDO_OPT_TRUE } else { FIDO_OPT_OMIT } }
    var authorization: Bytes? { if case .authorization(let parameter) = self { parameter } else { nil } }

    /// The PIN as libfido2 takes it: a C string, or null.
    func withPIN(_ body: (UnsafePointer<CChar>?) -> Int32) -> Int32 {
        if case .pin(let pin) = self { pin.withCString(body) } else { body(nil) }
    }
}
