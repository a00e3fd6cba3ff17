import Glibc

/// Carries 64-byte CTAPHID reports between the key and its host. One thread uses it at a time.
protocol ReportWire: AnyObject {
    var descriptor: Int32 { get }

    /// What has arrived, once ``descriptor`` is readable. Throws when the other end has gone for good.
    func receive() throws -> [WireEvent]

    func send(_ reports: [Bytes], waiter: Waiter) throws
}

enum WireEvent {
    case report(Bytes)
    /// Every program has closed the device, so nobody waits for an answer.
    case abandoned
}

/// One client's connection to the key's socket.
final class SocketWire: ReportWire {
    private let connection: Descriptor
    private var partial = Bytes()

    init(_ connection: Descriptor) { self.connection = connection }

    var descriptor: Int32 { connection.raw }

    func receive() throws -> [WireEvent] {
        let reports = try (partial + connection.receive()).chunks(of: CTAPHID.reportSize)
        partial = reports.last.flatMap { $0.count < CTAPHID.reportSize ? $0 : nil } ?? []
        return reports.dropLast(partial.isEmpty ? 0 : 1).map(WireEvent.report)
    }

    func send(_ reports: [Bytes], waiter: Waiter) throws { try connection.send(reports.flatMap { $0 }, waiter: waiter) }
}

extension Descriptor {
    /// Some bytes from a socket that is readable. Its end is an error.
    func receive() throws(Errno) -> Bytes {
        let bytes = try read(upTo: 16384)
        guard !bytes.isEmpty else { throw Errno(ECONNRESET) }
        return bytes
    }

    /// Writes to a non-blocking socket, and gives up on a peer that has stopped reading.
    func send(_ bytes: Bytes, waiter: Waiter) throws { try write(bytes, waiter: waiter.limited(to: .seconds(10))) }
}
