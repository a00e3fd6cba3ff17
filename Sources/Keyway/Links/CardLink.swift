/// A key on an NFC reader, through pcscd.
final class CardLink: Link {
    private(set) var capabilities: CTAPHID.Capabilities = []
    private let reader: String
    private let pcsc: PCSCThread

    init(reader: String, waiter: Waiter) throws {
        self.reader = reader
        pcsc = try PCSCThread()
        do {
            try naming { try attach(waiter: waiter) }
        } catch {
            pcsc.release()
            throw error
        }
    }

    func exchange(
        _ command: CTAPHID.Command, _ payload: Bytes, waiter: Waiter, progress: (CTAPHID.Progress) -> Void
    ) throws -> Bytes {
        try naming {
            if command == .cbor { return try card(waiter).ctap2(payload, waiter: waiter, progress: progress) }
            guard var request = APDU(decoding: payload) else { throw CTAPStatus.invalidLength }
            request.expectedLength = 256
            return try card(waiter).exchange(request).encoded
        }
    }

    func resume(waiter: Waiter, onAbsence: () -> Void) throws {
        var hasAsked = false
        // pcscd notices a removal late, so ask the card itself. Selecting the applet again spends nothing.
        var outcome = Result { _ = try card(waiter).selectApplet() }
        while case .failure(let error) = outcome {
            guard let status = error as? PCSCStatus, status.error().code == .keyRemoved else {
                return try naming { throw error }
            }
            if hasAsked { try waiter.pause(.milliseconds(100)) }
            outcome = Result { try attach(waiter: waiter) }
            if case .failure = outcome, !hasAsked {
                hasAsked = true
                onAbsence()
            }
        }
    }

    func renewPresence(waiter: Waiter) throws { try naming { try attach(waiter: waiter) } }

    /// Cutting the power ends a wait for a touch, and makes the card forget its PIN token.
    func close() { pcsc.release(poweringOff: true) }

    /// Over NFC the tap is the user's presence, and one operation spends it. A power cycle renews it, whichever
    /// program used the card last.
    private func attach(waiter: Waiter) throws {
        try pcsc.call(waiter: waiter, limit: .seconds(5)) { [reader] in try $0.connect(to: reader, powerCycling: true) }
        guard let found = try card(waiter).selectApplet() else {
            throw KeywayError(.noKey, "the card on \(reader.quoted) is not a security key")
        }
        capabilities = found
    }

    private func card(_ waiter: Waiter) -> CardProtocol {
        CardProtocol { [pcsc] command in try pcsc.call(waiter: waiter) { try $0.transmit(command) } }
    }

    private func naming<Value>(_ body: () throws -> Value) throws -> Value {
        do {
            return try body()
        } catch let status as PCSCStatus {
            throw status.error(reader: reader)
        }
    }
}
