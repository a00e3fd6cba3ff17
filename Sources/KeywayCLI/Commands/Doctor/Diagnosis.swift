import FoundationEssentials
import Glibc
import Keyway
import KeywayPhone

/// The result of one check of the machine.
struct Finding: Sendable {
    enum Status: String, Sendable {
        case ok
        /// Something optional is missing.
        case note
        /// It keeps a key from working.
        case problem
    }

    enum Topic: String, Sendable {
        case libfido2, usb, udev, group, pcscd, polkit, reader, uhid, bluetooth, device
        case inUse = "in use"
    }

    let topic: Topic
    let status: Status
    let message: String
    /// The command that mends it.
    let fix: String?
    /// The hidraw node or the reader that it is about.
    let place: String?
    /// Whether it shows a USB key that can be opened, or a card on a reader.
    let showsKey: Bool

    init(
        _ topic: Topic, _ status: Status, _ message: String, fix: String? = nil, at place: String? = nil,
        showsKey: Bool = false
    ) {
        (self.topic, self.status, self.message, self.fix) = (topic, status, message, fix)
        (self.place, self.showsKey) = (place, showsKey)
    }
}

/// Looks for why no key works, without sending anything to a key or a card.
enum Diagnosis {
    private static let rulesFolders = [
        "/etc/udev/rules.d", "/run/udev/rules.d", "/usr/lib/udev/rules.d", "/lib/udev/rules.d",
    ]
    private static let installRule = """
        echo 'SUBSYSTEM=="hidraw", ENV{ID_FIDO_TOKEN}=="1", GROUP="plugdev", MODE="0660"' | sudo tee \
        /etc/udev/rules.d/70-keyway.rules && sudo udevadm control --reload && sudo udevadm trigger -s hidraw
        """

    static func findings() async throws -> [Finding] {
        try await WorkerThread.run { waiter in
            let keys = HIDNode.all().filter(\.isKey)
            let isLockedOut = keys.contains { access($0.path, R_OK | W_OK) != 0 }
            var findings = [Finding(.libfido2, .ok, "version \(libfido2Version)")]
            findings += keys.flatMap(examine)
            if keys.isEmpty {
                findings.append(Finding(.usb, .note, "no security key is plugged in", fix: "plug one in"))
            }
            findings += [udevRules(isLockedOut: isLockedOut), group(isLockedOut: isLockedOut)]
            return try findings + smartCards(waiter: waiter) + USBReader.all().compactMap(examine) + [uhid()]
        }
    }

    private static func examine(_ node: HIDNode) -> [Finding] {
        let label = "\(node.name) at \(node.path)"
        let device: Descriptor
        do {
            device = try Descriptor(open: node.path, O_RDWR | O_NONBLOCK)
        } catch {
            let fix = error.code == EACCES ? installRule : "pass it in: docker run --device \(node.path) ..."
            return [Finding(.usb, .problem, "no permission to open \(label): \(error)", fix: fix, at: node.path)]
        }
        let isLocked = flock(device.raw, LOCK_SH | LOCK_NB) != 0
        let users = programs(using: node.path)
        var findings = [Finding(.usb, .ok, "\(label) can be opened", at: node.path, showsKey: true)]
        if isLocked || !users.isEmpty {
            let who =
                users.isEmpty
                ? "another user's program" : users.map { "\($0.name) (pid \($0.pid))" }.joined(separator: ", ")
            findings.append(
                Finding(
                    .inUse, isLocked ? .problem : .note,
                    "\(node.path) is \(isLocked ? "locked" : "held open") by \(who)",
                    fix: users.isEmpty
                        ? "sudo fuser -v \(node.path)" : "kill " + users.map(\.pid).joined(separator: " "),
                    at: node.path))
        }
        return findings
    }

    private static func programs(using path: String) -> [(pid: String, name: String)] {
        let files = FileManager.default
        let others = SystemFiles.entries(of: "/proc").filter { Int32($0).map { $0 != getpid() } == true }
        return others.filter { pid in
            SystemFiles.entries(of: "/proc/\(pid)/fd").contains {
                (try? files.destinationOfSymbolicLink(atPath: "/proc/\(pid)/fd/\($0)")) == path
            }
        }.map { ($0, SystemFiles.text(of: "/proc/\($0)/comm").trimmed) }
    }

    private static func udevRules(isLockedOut: Bool) -> Finding {
        let files = rulesFolders.flatMap { folder in SystemFiles.entries(of: folder).map { "\(folder)/\($0)" } }
        let grantsGroup = files.first { file in
            let text = SystemFiles.text(of: file)
            return text.contains("ID_FIDO_TOKEN") && text.contains("GROUP=")
        }
        if let grantsGroup { return Finding(.udev, .ok, "\(grantsGroup) opens keys to a group") }
        guard files.contains(where: { $0.hasSuffix("/60-fido-id.rules") }) else {
            return Finding(
                .udev, isLockedOut ? .problem : .note,
                "udev's rules for security keys are missing, so only root may open one",
                fix: "sudo apt install udev")
        }
        return Finding(
            .udev, isLockedOut ? .problem : .note,
            "keys are open only to the user at this machine's screen, not over SSH or to services", fix: installRule)
    }

    private static func group(isLockedOut: Bool) -> Finding {
        guard geteuid() != 0 else { return Finding(.group, .ok, "root needs no group") }
        let status: Finding.Status = isLockedOut ? .problem : .note
        guard let plugdev = getgrnam("plugdev")?.pointee.gr_gid else {
            return Finding(
                .group, status, "there is no group plugdev",
                fix: "sudo groupadd --system plugdev && sudo usermod -aG plugdev $USER")
        }
        var groups = [gid_t](repeating: 0, count: Int(max(getgroups(0, nil), 0)))
        _ = getgroups(Int32(groups.count), &groups)
        guard (groups + [getegid()]).contains(plugdev) else {
            return Finding(
                .group, status, "this login is not in the group plugdev, which SSH and services need",
                fix: "sudo usermod -aG plugdev $USER  # then log in again")
        }
        return Finding(.group, .ok, "this login is in the group plugdev")
    }

    private static func examine(_ reader: USBReader) -> Finding? {
        guard reader.isClaimedByNFCDriver else { return nil }
        return Finding(
            .reader, .problem, "\(reader.name) is claimed by the kernel module pn533_usb, so pcscd cannot use it",
            fix: "echo 'blacklist pn533_usb' | sudo tee /etc/modprobe.d/blacklist-pn533.conf && sudo modprobe -r "
                + "pn533_usb  # then plug the reader in again", at: reader.name)
    }

    private static func smartCards(waiter: Waiter) throws -> [Finding] {
        guard SmartCardService.isWorthContacting || !SmartCardService.hasSocket else {
            return [Finding(.pcscd, .ok, "installed, and not started, because no reader is attached")]
        }
        let readers: [PCSCContext.Reader]
        do {
            readers = try CardScanner.readers(waiter: waiter)
        } catch let error as KeywayError where error.code == .noPermission {
            let rule = """
                polkit.addRule(function(action, subject) { if (action.id.indexOf("org.debian.pcsc-lite.access_") == 0 \
                && subject.isInGroup("plugdev")) return polkit.Result.YES; });
                """
            return [
                Finding(
                    .polkit, .problem, error.message,
                    fix: "echo '\(rule)' | sudo tee /etc/polkit-1/rules.d/70-pcscd.rules")
            ]
        } catch let error as KeywayError where error.code != .cancelled {
            return [Finding(.pcscd, .note, error.message + "; USB works without it", fix: error.remedy)]
        }
        let service = [Finding(.pcscd, .ok, "running"), Finding(.polkit, .ok, "pcscd accepts this user")]
        guard !readers.isEmpty else {
            return service + [
                Finding(.reader, .note, "no reader is attached", fix: "plug one in; sudo apt install libccid")
            ]
        }
        return service
            + readers.map { reader in
                guard reader.isHeldExclusively else {
                    let message = "\(reader.name): \(reader.hasCard ? "a card is present" : "empty")"
                    return Finding(.reader, .ok, message, at: reader.name, showsKey: reader.hasCard)
                }
                return Finding(
                    .reader, .note, "\(reader.name) is held by another program", fix: "gpgconf --kill scdaemon",
                    at: reader.name)
            }
    }

    /// Security keys need none of this, so a fault is only a note.
    static func bluetooth() async -> [Finding] {
        do {
            let adapter = try await AuthenticatorSource.checkPhoneSupport()
            _ = try AuthenticatorSource.phone(tunnelURL: AuthenticatorSource.tunnelURLFromEnvironment)
            return [Finding(.bluetooth, .ok, "\(adapter) is switched on, so --device phone can scan for a phone")]
        } catch {
            let error = KeywayError(error)
            return [Finding(.bluetooth, .note, "\(error.message), so --device phone cannot work", fix: error.hint)]
        }
    }

    private static func uhid() -> Finding {
        if access("/dev/uhid", R_OK | W_OK) == 0 {
            return Finding(.uhid, .ok, "virtual keys can be served as USB devices")
        }
        let isMissing = errno == ENOENT
        return Finding(
            .uhid, .note,
            "/dev/uhid \(isMissing ? "is missing" : "may not be opened"); only a virtual key served over USB needs it",
            fix: isMissing ? "sudo modprobe uhid" : "sudo make install-uhid && sudo usermod -aG keyway-uhid $USER")
    }
}
