internal import CUdev
import Glibc

extension AuthenticatorSource {
    /// Every security key on USB, as it is plugged in and pulled out.
    public static var usb: AuthenticatorSource {
        AuthenticatorSource(scan: { HIDNode.all().compactMap(\.securityKey) }, changes: HIDNode.changes)
    }

    /// The key at one hidraw node, such as `/dev/hidraw3`.
    public static func usb(path: String) -> AuthenticatorSource {
        var source = AuthenticatorSource(
            scan: {
                var status = stat()
                guard stat(path, &status) == 0 else {
                    if errno == EACCES { throw KeywayError(.noPermission, "no permission to reach \(path)") }
                    return []
                }
                // A container may be given a node and no sysfs entry for it.
                let node = HIDNode.all().first { $0.number == status.st_rdev } ?? HIDNode(path: path)
                guard status.st_mode & S_IFMT == S_IFCHR, let key = node.securityKey else {
                    throw KeywayError(
                        .noKey, "\(path) is not a security key", remedy: .checkPath)
                }
                return [key]
            }, changes: HIDNode.changes)
        source.absence = KeywayError(
            .noKey, "there is no security key at \(path)", remedy: .checkPath)
        return source
    }
}

/// Where a device is on USB.
struct USBAddress: Equatable {
    let bus: Int
    let device: Int
}

/// A hidraw node as sysfs describes it, which needs no permission on the node itself.
package struct HIDNode {
    package let path: String
    package var name = "security key"
    var number: dev_t?
    /// The sizes of the device's HID reports. Nil for a keyboard or anything else that is not a FIDO device.
    var sizes: ReportSizes? = ReportSizes()
    var address: USBAddress?
    /// The HID device's folder in sysfs, whose name counts up with each insertion.
    var folder = ""

    package var isKey: Bool { sizes != nil }

    var securityKey: SecurityKey? {
        let description = AuthenticatorDescription(device: path, name: name, transport: .usb)
        return sizes.map { sizes in
            SecurityKey(description, insertion: folder) { try HIDLink.hidraw(description, sizes: sizes, waiter: $0) }
        }
    }

    package static func all() -> [HIDNode] {
        let udev = udev_new()
        let search = udev_enumerate_new(udev)
        defer {
            udev_enumerate_unref(search)
            udev_unref(udev)
        }
        guard search != nil, udev_enumerate_add_match_subsystem(search, "hidraw") >= 0,
            udev_enumerate_scan_devices(search) >= 0, let first = udev_enumerate_get_list_entry(search)
        else { return [] }
        return sequence(first: first, next: udev_list_entry_get_next).compactMap { entry in
            guard let device = udev_device_new_from_syspath(udev, udev_list_entry_get_name(entry)) else { return nil }
            defer { udev_device_unref(device) }
            return describe(device)
        }
    }

    private static func describe(_ device: OpaquePointer) -> HIDNode? {
        func text(_ value: UnsafePointer<CChar>?) -> String? { value.map { String(cString: $0) } }
        guard let path = text(udev_device_get_devnode(device)),
            let hid = udev_device_get_parent_with_subsystem_devtype(device, "hid", nil),
            let folder = text(udev_device_get_syspath(hid))
        else { return nil }
        var node = HIDNode(path: path, number: udev_device_get_devnum(device), folder: folder)
        if let name = text(udev_device_get_property_value(hid, "HID_NAME")), !name.isEmpty { node.name = name }
        let descriptor = try? Descriptor.contents(of: folder + "/report_descriptor", limit: 4096)
        node.sizes = descriptor.flatMap(ReportSizes.init(fidoDescriptor:))
        if let usb = udev_device_get_parent_with_subsystem_devtype(device, "usb", "usb_device"),
            let bus = text(udev_device_get_sysattr_value(usb, "busnum")).flatMap({ Int($0) }),
            let number = text(udev_device_get_sysattr_value(usb, "devnum")).flatMap({ Int($0) })
        {
            node.address = USBAddress(bus: bus, device: number)
        }
        return node
    }

    /// Yields on udev's hidraw events, which come after its rules have run. A container gets none, so it also yields
    /// twice a second.
    @Sendable static func changes() -> AsyncStream<Void> {
        .watching { waiter, tick in
            let udev = udev_new()
            let monitor = udev_monitor_new_from_netlink(udev, "udev")
            defer {
                udev_monitor_unref(monitor)
                udev_unref(udev)
            }
            let isListening =
                monitor != nil && udev_monitor_filter_add_match_subsystem_devtype(monitor, "hidraw", nil) >= 0
                && udev_monitor_enable_receiving(monitor) >= 0
            while true {
                tick()
                if try waiter.wait(for: isListening ? udev_monitor_get_fd(monitor) : -1, atMost: .milliseconds(500)) {
                    udev_device_unref(udev_monitor_receive_device(monitor))
                }
            }
        }
    }
}
