/// A key on an NFC reader, through pcscd.
final class CardLink: Link {
    private(set) var capabilities: CTAPHID.Capabilities = []
    private let reader: String
    private let pcsc: PCSCThread

    init(reader: String, waiter: Waiter) throws {
        self.reader = reader
        pcsc = try PCSCThread()
        do {
            try translatingStatus { try attach(waiter: waiter) }
        } catch {
            pcsc.release()
            throw error
        }
    }

    func exchange(
        _ command: CTAPHID.Command, _ payload: Bytes, waiter: Waiter, progress: (CTAPHID.Progress) -> Void
    ) throws -> Bytes {
        try translatingStatus {
            do {
                if command == .cbor { return try card(waiter).ctap2(payload, waiter: waiter, progress: progress) }
            } catch let fault as KeywayError where fault.code == .keyFault {
                // A reader may answer for a card that has gone, with a status word of its own.
                try checkPresence(waiter: waiter)
                throw fault
            } catch CTAPStatus.invalidCommand where payload == CTAPCommand.getInfo.request() {
                guard try !card(waiter).speaksU2F() else { throw CTAPStatus.invalidCommand }
                try checkPresence(waiter: waiter)
                throw KeywayError(
                    .missingCapability,
                    "the card on \(reader.quoted) has a FIDO applet, but speaks neither CTAP2 nor U2F",
                    remedy: "use it over USB or NFC: some keys refuse FIDO on their smart-card interface")
            }
            guard var request = APDU(decoding: payload) else { throw CTAPStatus.invalidLength }
            request.expectedLength = 256
            return try card(waiter).exchange(request).encoded
        }
    }

    func reconnectIfLifted(waiter: Waiter, onAbsence: () -> Void) throws -> Bool {
        var (hasAsked, hasReconnected) = (false, false)
        var outcome = Result { try checkPresence(waiter: waiter) }
        while case .failure(let error) = outcome {
            // A card that is no security key is as good as none.
            guard [.keyRemoved, .noKey].contains(((error as? PCSCStatus)?.error() ?? KeywayError(error)).code) else {
                return try translatingStatus { throw error }
            }
            if hasAsked { try waiter.pause(.milliseconds(100)) }
            (outcome, hasReconnected) = (Result { try attach(waiter: waiter) }, true)
            if case .failure = outcome, !hasAsked {
                hasAsked = true
                onAbsence()
            }
        }
        return hasReconnected
    }

    func renewPresence(waiter: Waiter) throws { try translatingStatus { try attach(waiter: waiter) } }

    /// Powers the card off, which ends a wait for a touch and makes it forget its PIN token.
    func close() { pcsc.release(poweringOff: true) }

    /// Connects to the card, power-cycles it and selects the FIDO applet.
    ///
    /// Over NFC the tap is the user's presence, and one operation spends it. A power cycle renews it, whichever
    /// program used the card last.
    private func attach(waiter: Waiter) throws {
        try pcsc.call(waiter: waiter, limit: .seconds(5)) { [reader] in try $0.connect(to: reader, powerCycling: true) }
        guard let found = try card(waiter).selectApplet() else {
            throw KeywayError(.noKey, "the card on \(reader.quoted) is not a security key")
        }
        capabilities = found
    }

    /// Asks the card itself, because pcscd notices a removal late. Selecting the applet again spends nothing.
    private func checkPresence(waiter: Waiter) throws {
        guard try card(waiter).selectApplet() != nil else { throw PCSCStatus.removedCard }
    }

    private func card(_ waiter: Waiter) -> CardProtocol {
        CardProtocol { [pcsc] command in try pcsc.call(waiter: waiter) { try $0.transmit(command) } }
    }

    /// Turns a PC/SC result code into an error that names the reader.
    private func translatingStatus<Value>(_ body: () throws -> Value) throws -> Value {
        do {
            return try body()
        } catch let status as PCSCStatus {
            throw status.error(reader: reader)
        }
    }
}
