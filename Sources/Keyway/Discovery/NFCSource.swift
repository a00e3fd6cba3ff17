extension AuthenticatorSource {
    /// Every security key on an NFC or smart-card reader, as it is tapped. It needs pcscd.
    ///
    /// The reader that a USB key presents for its PIV and OpenPGP applets is left alone.
    /// Beside other sources, pcscd is not started unless a reader is attached.
    public static var nfc: AuthenticatorSource {
        var source = CardScanner(.alone).source
        let (amongOthers, byDefault) = (CardScanner(.amongOthers), CardScanner(.byDefault))
        source.adapted = { ($0.contains(where: \.isAllOfUSB) ? byDefault : amongOthers).source }
        return source
    }

    /// The key on the reader whose name contains `reader`.
    public static func nfc(reader: String) -> AuthenticatorSource {
        var source = CardScanner(.named(reader)).source
        source.absence = KeywayError(
            .noKey, "there is no security key on a reader named \(reader.quoted)",
            advice: KeyAdvice.checkReader)
        return source
    }
}

/// Finds the cards that are security keys, asking each card once for as long as it stays on its reader.
final class CardScanner: Sendable {
    /// How directly the user asked for a card. The less directly, the less a reader may get in the way.
    enum Request: Equatable {
        /// On the one reader whose name contains this.
        case named(String)
        case alone, amongOthers
        /// Beside USB, as when no device is named.
        case byDefault
    }

    /// How long pcscd may take over one call.
    private static let patience = Duration.seconds(5)
    private let request: Request
    private let verdicts = Locked<[String: (card: Bytes, isKey: Bool)]>([:])

    init(_ request: Request) { self.request = request }

    private var wanted: String? { if case .named(let name) = request { name } else { nil } }
    /// Whether pcscd is neither started nor complained of while no reader is attached.
    private var isUnobtrusive: Bool { request == .amongOthers || request == .byDefault }

    var source: AuthenticatorSource { AuthenticatorSource(scan: scan, changes: changes) }

    private var mayContactService: Bool { !isUnobtrusive || SmartCardService.isWorthContacting }

    @Sendable private func scan() async throws -> [any Authenticator] {
        guard mayContactService else { return [] }
        return try await WorkerThread.run(scan(waiter:))
    }

    @Sendable private func scan(waiter: Waiter) throws -> [SecurityKey] {
        let pcsc = try PCSCThread()
        defer { pcsc.release() }
        let readers: [PCSCContext.Reader]
        do {
            readers = try Self.readers(through: pcsc, waiter: waiter)
        } catch  where isUnobtrusive && USBReader.all().isEmpty {
            return []
        }
        var problem: KeywayError?
        let keys = try readers.filter { reader in
            do {
                return try reader.hasCard && wanted.map { reader.name.contains($0) } ?? true
                    && holdsKey(reader, pcsc, waiter)
            } catch let status as PCSCStatus {
                let isRefused = status == .sharingViolation || status == .securityViolation
                if isRefused, mayHoldKey(reader) { problem = status.error(reader: reader.name) }
                return false
            }
        }
        if keys.isEmpty, let problem { throw problem }
        return keys.map { reader in
            SecurityKey(
                AuthenticatorDescription(device: "nfc:" + reader.name, name: reader.name, transport: .nfc),
                insertion: reader.cardIdentity.hex
            ) {
                try CardLink(reader: reader.name, waiter: $0)
            }
        }
    }

    static func readers(through pcsc: PCSCThread, waiter: Waiter) throws -> [PCSCContext.Reader] {
        do {
            return try pcsc.call(waiter: waiter, limit: patience) { try $0.readers() }
        } catch let status as PCSCStatus where status == .sharingViolation {
            throw KeywayError(
                .smartCardServiceUnavailable, "the smart-card service pcscd does not answer",
                remedy: "sudo systemctl restart pcscd")
        } catch let status as PCSCStatus {
            throw status.error()
        }
    }

    /// Whether a card that cannot be asked counts as a security key, and so is an error and keeps the fallback out.
    ///
    /// One on a contact reader is GnuPG's or a login's, as a rule. A software reader, such as vpcd, shows every card
    /// as contactless, so the default search goes by that only if a USB reader is attached.
    private func mayHoldKey(_ reader: PCSCContext.Reader) -> Bool {
        wanted != nil || reader.isContactless && !(request == .byDefault && USBReader.all().isEmpty)
    }

    private func holdsKey(_ reader: PCSCContext.Reader, _ pcsc: PCSCThread, _ waiter: Waiter) throws -> Bool {
        if let known = verdicts.value[reader.name], known.card == reader.cardIdentity { return known.isKey }
        let isKey = try pcsc.call(waiter: waiter, limit: Self.patience) { [wanted] context in
            if wanted == nil, Self.isPartOfUSBKey(reader.name, HIDNode.all(), { context.usbAddress(of: reader.name) }) {
                return false
            }
            guard !reader.isHeldExclusively else { throw PCSCStatus.sharingViolation }
            defer { context.disconnect() }
            try context.connect(to: reader.name, powerCycling: false)
            do {
                return try CardProtocol(transmit: context.transmit).selectApplet() != nil
            } catch is KeywayError {
                return false
            }
        }
        verdicts.withLock { $0[reader.name] = (reader.cardIdentity, isKey) }
        return isKey
    }

    /// Whether the reader is a USB key's own smart-card interface.
    ///
    /// Selecting the FIDO applet on such a reader would list the key twice, and log PIV and OpenPGP out.
    static func isPartOfUSBKey(_ reader: String, _ nodes: [HIDNode], _ address: () -> USBAddress?) -> Bool {
        let keys = nodes.filter { $0.sizes != nil }
        if reader.lowercased().contains("yubikey") || keys.contains(where: { reader.hasPrefix($0.name) }) {
            return true
        }
        guard keys.contains(where: { $0.address != nil }), let address = address() else { return false }
        return keys.contains { $0.address == address }
    }

    /// Polls for changes. Reading pcscd's table of readers is cheap and touches no card; and unlike a blocking wait, it can be stopped.
    @Sendable private func changes() -> AsyncStream<Void> {
        .watching { waiter, tick in
            let pcsc = try PCSCThread()
            var last: [PCSCContext.Reader]?
            defer { pcsc.release() }
            while true {
                let readers = self.mayContactService ? try? Self.readers(through: pcsc, waiter: waiter) : nil
                if readers != last { tick() }
                last = readers
                if readers == nil { pcsc.release() }
                try waiter.pause(.milliseconds(readers == nil ? 1000 : 100))
            }
        }
    }
}
