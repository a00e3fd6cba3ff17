internal import CLinux
import FoundationEssentials
import Glibc

/// A USB HID device that the kernel shows to every program, for as long as this object lives.
final class UHIDWire: ReportWire {
    /// Usage page F1D0, with one 64-byte report each way.
    private static let reportDescriptor: Bytes = [
        0x06, 0xD0, 0xF1, 0x09, 0x01, 0xA1, 0x01,
        0x09, 0x20, 0x15, 0x00, 0x26, 0xFF, 0x00, 0x75, 0x08, 0x95, 0x40, 0x81, 0x02,
        0x09, 0x21, 0x15, 0x00, 0x26, 0xFF, 0x00, 0x75, 0x08, 0x95, 0x40, 0x91, 0x02,
        0xC0,
    ]
    /// The pid.codes pair that is set aside for testing.
    private static let (vendor, product): (UInt32, UInt32) = (0x1209, 0x0001)
    private static let usbBus: UInt16 = 3

    private let device: Descriptor

    /// Returns once the hidraw node exists.
    init(name: String, waiter: Waiter) throws {
        let serial = try Crypto.random(8).hex
        do {
            device = try Descriptor(open: "/dev/uhid", O_RDWR)
            try device.write(Self.creation(name: name, serial: serial))
        } catch {
            throw KeywayError(
                .cannotServe, "cannot create a USB device through /dev/uhid: \(error)",
                remedy: error.code == EACCES || error.code == EPERM
                    ? "run as root, or run `sudo make install-uhid` and join the group keyway-uhid"
                    : "load the kernel module with `sudo modprobe uhid`; in a container, pass /dev/uhid in")
        }
        // The kernel makes the node on another thread, and gives no notice.
        let deadline = ContinuousClock.now + .seconds(10)
        while !Self.hasNode(serial: serial), .now < deadline { try waiter.pause(.milliseconds(5)) }
    }

    var descriptor: Int32 { device.raw }

    func receive() throws -> [WireEvent] {
        let bytes = try device.read(upTo: MemoryLayout<uhid_event>.size)
        let event = bytes + Bytes(zeros: MemoryLayout<uhid_event>.size - bytes.count)
        switch event.withUnsafeBytes({ $0.loadUnaligned(as: UInt32.self) }) {
        case UHID_OUTPUT.rawValue:
            let size = event.withUnsafeBytes {
                $0.loadUnaligned(fromByteOffset: 4 + Int(UHID_DATA_MAX), as: UInt16.self)
            }
            // A write to hidraw starts with a report number, here always zero, which is not part of the report.
            let data = event.dropFirst(4).prefix(Int(size))
            let report = data.dropFirst(data.count > CTAPHID.reportSize ? 1 : 0).prefix(CTAPHID.reportSize)
            return [.report(report + Bytes(zeros: CTAPHID.reportSize - report.count))]
        case UHID_CLOSE.rawValue: return [.abandoned]
        default: return []
        }
    }

    func send(_ reports: [Bytes], waiter: Waiter) throws {
        for report in reports {
            try device.write(
                [Self.native(UHID_INPUT2.rawValue), Self.native(UInt16(report.count)), report].flatMap { $0 })
            // hidraw queues 64 reports and drops the rest, so a long message comes at the pace of real USB.
            if reports.count > 32 { try waiter.pause(.milliseconds(2)) }
        }
    }

    /// A `uhid_create2_req`, which is packed.
    private static func creation(name: String, serial: String) -> Bytes {
        func field(_ text: String, size: Int) -> Bytes { Bytes(text.utf8) + Bytes(zeros: size - text.utf8.count) }
        let fields: [Bytes] = [
            native(UHID_CREATE2.rawValue), field(name, size: 128), field("keyway", size: 64), field(serial, size: 64),
            native(UInt16(reportDescriptor.count)), native(usbBus), native(vendor), native(product), Bytes(zeros: 8),
            reportDescriptor,
        ]
        return fields.flatMap { $0 }
    }

    private static func native(_ value: some FixedWidthInteger) -> Bytes { withUnsafeBytes(of: value) { Bytes($0) } }

    private static func hasNode(serial: String) -> Bool {
        let nodes = (try? FileManager.default.contentsOfDirectory(atPath: "/sys/class/hidraw")) ?? []
        return nodes.contains { node in
            let properties = try? Descriptor(open: "/sys/class/hidraw/\(node)/device/uevent", O_RDONLY).read(upTo: 4096)
            return properties?.contains(Bytes("HID_UNIQ=\(serial)".utf8)) == true
        }
    }
}
