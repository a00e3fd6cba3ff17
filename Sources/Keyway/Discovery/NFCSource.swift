extension AuthenticatorSource {
    /// Every security key on an NFC or smart-card reader, as it is tapped. It needs pcscd.
    ///
    /// The reader that a USB key presents for its PIV and OpenPGP applets is left alone.
    /// Beside other sources, pcscd is not started unless a reader is attached.
    public static var nfc: AuthenticatorSource {
        var source = CardScanner().source
        let unobtrusive = CardScanner(isUnobtrusive: true)
        source.besideOthers = { unobtrusive.source }
        return source
    }

    /// The key on the reader whose name contains `reader`.
    public static func nfc(reader: String) -> AuthenticatorSource {
        var source = CardScanner(reader: reader).source
        source.absence = KeywayError(
            .noKey, "there is no security key on a reader named \(reader.quoted)",
            remedy: Remedy(
                "check the reader's name, and that the key lies on it", hint: "`keyway doctor` lists the readers"))
        return source
    }
}

/// Finds the cards that are security keys, asking each card once for as long as it stays on its reader.
package final class CardScanner: Sendable {
    /// How long pcscd may take over one call.
    private static let patience = Duration.seconds(5)
    /// Part of the name of the one reader to look at.
    private let wanted: String?
    /// Whether pcscd is neither started nor complained of while no reader is attached.
    private let isUnobtrusive: Bool
    private let verdicts = Locked<[String: (card: Bytes, kind: CardKind?)]>([:])

    init(reader: String? = nil, isUnobtrusive: Bool = false) { (wanted, self.isUnobtrusive) = (reader, isUnobtrusive) }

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
        var (refusals, others): ([KeywayError], [KeywayError]) = ([], [])
        let keys = try readers.filter { reader in
            guard reader.hasCard, wanted.map({ reader.name.contains($0) }) ?? true else { return false }
            do {
                guard let kind = try kind(on: reader, pcsc, waiter) else { return false }
                if kind != .key { others.append(.noFIDOApplet(on: reader.name, isRestricted: kind == .restrictedKey)) }
                return kind == .key
            } catch let status as PCSCStatus {
                // A card that cannot be asked may be a security key, which must keep the fallback out. One on a contact
                // reader is as a rule GnuPG's or a login's, so it counts only if the reader was named.
                guard wanted != nil || reader.isContactless else { return false }
                let isRefused = status == .sharingViolation || status == .securityViolation
                if isRefused { refusals.append(status.error(reader: reader.name)) }
                // A held card is listed, so that another is not taken for the only one. So is a card that was lifted
                // before it answered, so that the user is told to hold it.
                return isRefused || status.meansLifted
            }
        }
        if keys.count == refusals.count, let refusal = refusals.last { throw refusal }
        if keys.isEmpty, let other = others.first(where: \.showsAttachedKey) ?? others.first { throw other }
        return keys.map { reader in
            SecurityKey(
                AuthenticatorDescription(device: "nfc:" + reader.name, name: reader.name, transport: .nfc),
                insertion: reader.cardIdentity.hex
            ) {
                try CardLink(reader: reader.name, waiter: $0)
            }
        }
    }

    /// pcscd's table of readers. No card is touched.
    package static func readers(waiter: Waiter) throws -> [PCSCContext.Reader] {
        let pcsc = try PCSCThread()
        defer { pcsc.release() }
        return try readers(through: pcsc, waiter: waiter)
    }

    private static func readers(through pcsc: PCSCThread, waiter: Waiter) throws -> [PCSCContext.Reader] {
        do {
            return try pcsc.call(waiter: waiter, limit: patience) { try $0.readers() }
        } catch let status as PCSCStatus where status == .sharingViolation {
            throw KeywayError(
                .smartCardServiceUnavailable, "the smart-card service pcscd does not answer",
                remedy: Remedy("sudo systemctl restart pcscd"), fact: .cardServiceStalled)
        } catch let status as PCSCStatus {
            throw status.error()
        }
    }

    /// Nil for a card that is not worth a word: one that is no key and is in a contact reader that was not named.
    private func kind(on reader: PCSCContext.Reader, _ pcsc: PCSCThread, _ waiter: Waiter) throws -> CardKind? {
        if let known = verdicts.value[reader.name], known.card == reader.cardIdentity { return known.kind }
        let kind = try pcsc.call(waiter: waiter, limit: Self.patience) { [wanted] context -> CardKind? in
            if wanted == nil, Self.isPartOfUSBKey(reader.name, HIDNode.all(), { context.usbAddress(of: reader.name) }) {
                return nil
            }
            guard !reader.isHeldExclusively else { throw PCSCStatus.sharingViolation }
            defer { context.disconnect() }
            try context.connect(to: reader.name, powerCycling: false)
            let card = CardProtocol(transmit: context.transmit)
            do {
                if try card.selectApplet() != nil { return .key }
                if reader.isContactless, try card.isRestrictedYubiKey() { return .restrictedKey }
            } catch is KeywayError {}
            return wanted != nil || reader.isContactless ? .other : nil
        }
        verdicts.withLock { $0[reader.name] = (reader.cardIdentity, kind) }
        return kind
    }

    /// Whether the reader is a USB key's own smart-card interface.
    ///
    /// Selecting the FIDO applet on such a reader would list the key twice, and log PIV and OpenPGP out.
    static func isPartOfUSBKey(_ reader: String, _ nodes: [HIDNode], _ address: () -> USBAddress?) -> Bool {
        let keys = nodes.filter(\.isKey)
        if reader.lowercased().contains("yubikey") || keys.contains(where: { reader.hasPrefix($0.name) }) {
            return true
        }
        guard keys.contains(where: { $0.address != nil }), let address = address() else { return false }
        return keys.contains { $0.address == address }
    }

    /// Polls for changes. Reading pcscd's table of readers is cheap and touches no card; and unlike a blocking wait, it
    /// can be stopped.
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

private enum CardKind {
    case key
    /// A YubiKey that hides its applets from NFC.
    case restrictedKey
    /// A bank card or a badge, say.
    case other
}

extension KeywayError {
    /// A restricted key counts as attached, so it keeps the fallback out. Any other card is as good as none.
    fileprivate static func noFIDOApplet(on reader: String, isRestricted: Bool) -> KeywayError {
        let cause = "a new YubiKey hides FIDO from NFC until it has been plugged into USB for 3 seconds"
        return KeywayError(
            isRestricted ? .missingCapability : .noKey,
            "the card on \(reader.quoted) shows no FIDO applet" + (isRestricted ? ": \(cause)" : ""),
            remedy: isRestricted ? "do that once, and tap it again" : "plug in or tap a security key; \(cause)",
            fact: .noFIDOApplet)
    }
}
