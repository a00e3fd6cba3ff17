import FoundationEssentials

/// The files from which the preloaded library (Integrations/hid) shows a key as `/dev/hidraw99`: a packet socket, and
/// the part of sysfs that describes a USB device with one HID interface. The library has the same names and numbers.
enum HidrawFolder {
    static func socket(in folder: String) -> String { folder + "/hidraw" }

    /// Writes the sysfs tree. Whoever made `folder` removes it.
    static func describeDevice(named name: String, in folder: String) throws {
        let (bus, vendor, product) = (hex(HIDDevice.usbBus), hex(HIDDevice.vendor), hex(HIDDevice.product))
        let usb = "devices/keyway-hid"
        let hid = "\(usb)/\(bus):\(vendor):\(product).0001"
        let node = "\(hid)/hidraw/hidraw99"
        let properties = [
            "DRIVER=hid-generic", "HID_ID=\(bus):0000\(vendor):0000\(product)", "HID_NAME=\(name)", "HID_PHYS=keyway",
            "HID_UNIQ=",
        ]
        let texts = [
            "\(usb)/uevent": "DEVTYPE=usb_device", "\(usb)/idVendor": vendor, "\(usb)/idProduct": product,
            "\(usb)/manufacturer": "Keyway", "\(usb)/product": "virtual key",
            "\(hid)/uevent": properties.joined(separator: "\n"), "\(node)/dev": "60:99",
            // udev's rules would add the last two, which some programs match.
            "\(node)/uevent": "MAJOR=60\nMINOR=99\nDEVNAME=hidraw99\nID_FIDO_TOKEN=1\nID_SECURITY_TOKEN=1",
        ]
        let links = [
            "class/hidraw/hidraw99": node, "dev/char/60:99": node, "\(node)/device": hid,
            "\(node)/subsystem": "class/hidraw", "\(hid)/subsystem": "bus/hid", "\(usb)/subsystem": "bus/usb",
        ]
        let (files, sys) = (FileManager.default, folder + "/sys/")
        do {
            for path in [node, "class/hidraw", "dev/char", "bus/hid", "bus/usb", "../unplugged/sys/class/hidraw"] {
                try files.createDirectory(atPath: sys + path, withIntermediateDirectories: true)
            }
            for (path, text) in texts { try Data((text + "\n").utf8).write(to: URL(filePath: sys + path)) }
            try HIDDevice.reportDescriptor.data.write(to: URL(filePath: sys + hid + "/report_descriptor"))
            // Links in sysfs are relative, and libudev works out a device's path from them.
            for (path, target) in links {
                let up = String(repeating: "../", count: path.count { $0 == "/" })
                try files.createSymbolicLink(atPath: sys + path, withDestinationPath: up + target)
            }
        } catch {
            throw KeywayError(
                .cannotServe, "cannot describe the HID device in \(folder)", remedy: "check that its disk has room")
        }
    }

    private static func hex(_ number: UInt16) -> String { Bytes(bigEndian: number).hex.uppercased() }
}

/// One program's open node: a connection that carries one hidraw write or read in each packet.
final class HidrawWire: ReportWire {
    private let connection: Descriptor

    init(_ connection: Descriptor) { self.connection = connection }

    var descriptor: Int32 { connection.raw }

    func receive() throws -> [WireEvent] { [.report(HIDDevice.report(inWrite: try connection.receive()))] }

    func send(_ reports: [Bytes], waiter: Waiter) throws {
        for report in reports { try connection.send(report, waiter: waiter) }
    }
}
