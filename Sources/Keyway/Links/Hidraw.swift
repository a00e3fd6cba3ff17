import Glibc

extension HIDLink {
    /// Opens a hidraw node and holds the lock that libfido2's programs also take.
    static func hidraw(_ key: AuthenticatorDescription, sizes: ReportSizes, waiter: Waiter) throws -> HIDLink {
        let node = try openNode(of: key, waiter: waiter)
        if flock(node.raw, LOCK_EX | LOCK_NB) != 0, errno == EWOULDBLOCK { throw KeywayError.busy(key) }
        return try HIDLink(node, medium: .hidraw(sizes), key: key, waiter: waiter)
    }

    private static func openNode(of key: AuthenticatorDescription, waiter: Waiter) throws -> Descriptor {
        var retries = 40
        while true {
            do {
                return try Descriptor(open: key.device, O_RDWR | O_NONBLOCK)
            } catch {
                // A node belongs to root from when the kernel makes it until udev's rules have run.
                guard error.code == EACCES, retries > 0, isNew(key.device) else { throw failure(error, opening: key) }
            }
            retries -= 1
            try waiter.pause(.milliseconds(50))
        }
    }

    private static func isNew(_ path: String) -> Bool {
        var status = stat()
        return stat(path, &status) == 0 && (0...2).contains(time(nil) - status.st_ctim.tv_sec)
    }

    private static func failure(_ error: Errno, opening key: AuthenticatorDescription) -> KeywayError {
        let isKnownToKernel = access("/sys/class/hidraw/\(key.device.split(separator: "/").last ?? "")", F_OK) == 0
        switch error.code {
        case EACCES:
            return KeywayError(
                .noPermission, "no permission to open the security key \(key)",
                remedy: Remedy(
                    "install the udev rule 70-keyway.rules, join its group (sudo usermod -aG plugdev $USER), "
                        + "log in again and replug the key",
                    hint:
                        "install the udev rule 70-keyway.rules (sudo make install-udev), join its group "
                        + "(sudo usermod -aG "
                        + "plugdev $USER), log in again and replug the key; `keyway doctor` checks each step"))
        case EPERM where isKnownToKernel, ENOENT where isKnownToKernel:
            return KeywayError(
                .noPermission, "no permission to open the security key \(key): this container or service is denied it",
                remedy: "pass the device in, as with docker run --device \(key.device.shellQuoted)")
        default:
            let isGone = [ENOENT, ENODEV, ENXIO].contains(error.code)
            let code: KeywayError.Code = isGone ? .noKey : error.code == EBUSY ? .keyBusy : .noPermission
            return KeywayError(code, "cannot open \(key): \(error)", remedy: "plug the key in again")
        }
    }
}

/// The lengths of a key's reports. Nearly every key has 64 bytes each way.
struct ReportSizes: Equatable {
    var input = CTAPHID.reportSize
    var output = CTAPHID.reportSize
}

extension ReportSizes {
    /// From a HID report descriptor; nil unless it declares FIDO's usage page.
    init?(fidoDescriptor descriptor: Bytes) {
        self.init()
        var reader = ByteReader(descriptor)
        var (isFIDO, count) = (false, 0)
        while let prefix = reader.byte(), let data = reader.bytes(prefix & 3 == 3 ? 4 : Int(prefix & 3)) {
            let value = data.reversed().reduce(0) { $0 << 8 | Int($1) }
            switch prefix & 0xFC {
            case 0x04: isFIDO = isFIDO || value == 0xF1D0
            case 0x94: count = value
            case 0x80 where (8...64).contains(count): input = count
            case 0x90 where (8...64).contains(count): output = count
            default: break
            }
        }
        guard isFIDO else { return nil }
    }
}
