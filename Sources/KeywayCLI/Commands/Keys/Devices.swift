import Glibc
import KeywayPhone
import KeywayRemote
import KeywayStorage
import KeywayVirtual

extension Invocation {
    /// The devices that `--device` names, with `usb` and `nfc` in place of `auto`.
    var deviceNames: [String] { DeviceName.expanding(all(.device)) }

    /// The keys and the prompts that ``Option/keyOptions`` and `--account` ask for. Call it once: it reads the PIN file.
    ///
    /// With `devices`, those take the place of `--device`, and there is no fallback.
    func keyAccess(announcingFallback: Bool = true, devices: [String]? = nil, pin: SecretOption = .pin) async throws
        -> KeyAccess
    {
        let deviceNames = devices.map(DeviceName.expanding) ?? deviceNames
        let fallback = devices == nil ? self[.fallback] : nil
        let approvesByItself = Locked<[String: Bool]>([:])
        // A served key's state is read as the key is opened, since a prompt must not wait for the server.
        func sourceNotingState(_ name: String) throws -> AuthenticatorSource {
            guard case .socket(let path) = DeviceName(name) else { return try source(named: name) }
            return .socket(path: path) { waiter in
                let state = VirtualKeyState(device: name, waiter: waiter)
                for fault in state?.faults ?? [] { Trace.log("\(name): the injected fault \(fault) is pending") }
                approvesByItself.withLock { $0[name] = state?.approvesByItself }
            }
        }
        let (sources, fallbackSource) = (try deviceNames.map(sourceNotingState), try fallback.map(sourceNotingState))
        var notice = InteractionEvent.fallbackMessage(naming: fallback)
        for case .remote(let path) in deviceNames.compactMap(DeviceName.init) {
            notice = "No desk with a key answers at \(path), so the fallback is used (\(fallback ?? ""))."
        }
        let interaction = CommandLineInteraction(
            base: PickedAccountInteraction(devices: deviceNames, base: TerminalInteraction()),
            output: output, pins: PINSource(stored: try await secret(pin), askpass: askpass, slip: slips.inRefusedPIN),
            wantedAccount: self[.account], fallbackNotice: announcingFallback ? notice : nil,
            approvesByItself: approvesByItself)
        var keys = KeyAccess(
            sources: sources, fallback: fallbackSource, interaction: interaction, timeout: try timeout())
        keys.replacesPasskeys = has(.replace)
        keys.relatedOrigins = try await relatedOrigins()
        return keys
    }

    /// ``keyAccess(announcingFallback:devices:pin:)`` for a command that works on one key. A person chooses among several
    /// by touch, and a virtual key would win that by touching itself.
    func keyToManage() async throws -> KeyAccess {
        let keys = try await keyAccess()
        guard keys.interaction.isInteractive, all(.device).count > 1, deviceNames.count > 1,
            deviceNames.contains(where: \.namesVirtualKey)
        else { return keys }
        throw KeywayError(.keyChoiceNeeded, "a virtual key cannot be chosen by a touch")
    }

    /// The source of the keys at one device name.
    func source(named name: String) throws -> AuthenticatorSource {
        let device = DeviceName(name)
        switch device {
        case .virtual(let file?) where command.needsExistingKey && Database.isMissing(file):
            let absence = KeywayError(
                .invalidInput, "there is no virtual key in \(file): the file is missing or empty",
                remedy: "check the path, or make the key: keyway virtual create \(file.shellQuoted)")
            return AuthenticatorSource(scan: { throw absence })
        case .virtual(nil) where try command.needsExistingKey && Database.isMissing(VirtualKey.dataFile):
            return .virtual(VirtualKey())
        case .phone: return try .phone(tunnelURL: AuthenticatorSource.tunnelURLFromEnvironment, caFile: self[.caFile])
        case .remote(let path): return .remote(path: path)
        default: if let source = device?.source(notice: { [output] in output.event("notice", $0) }) { return source }
        }
        let forms = "auto, usb, nfc, /dev/hidrawN, nfc:READER, socket:PATH, virtual, virtual:FILE, remote:PATH or phone"
        throw KeywayError(
            .usage, "unknown device \(name.quoted)",
            remedy: Self.deviceMeant(by: name).map { "did you mean \($0.shellQuoted)?" } ?? "use " + forms)
    }

    /// The device name for a path that was given without its prefix.
    private static func deviceMeant(by name: String) -> String? {
        if name.hasPrefix("hidraw") { return "/dev/" + name }
        var file = stat()
        let exists = stat(name, &file) == 0
        if exists ? file.st_mode & S_IFMT == S_IFSOCK : name.hasSuffix(".sock") { return "socket:" + name }
        return exists || !name.contains(":") && name.contains(where: "./".contains) ? "virtual:" + name : nil
    }
}

extension String {
    /// Whether this device name is that of a virtual key in this process, which nobody touches or unplugs.
    var namesVirtualKey: Bool { if case .virtual = DeviceName(self) { true } else { false } }
}
