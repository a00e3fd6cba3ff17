internal import CLinux
import FoundationEssentials
import Glibc

/// A USB HID device that the kernel shows to every program, for as long as this object lives.
final class UHIDWire: ReportWire {
    private let device: Descriptor

    /// Returns once the hidraw node exists.
    init(name: String, waiter: Waiter) throws {
        let serial = try Crypto.random(8).hex
        do {
            device = try Descriptor(open: "/dev/uhid", O_RDWR)
            try device.write(Self.creation(name: name, serial: serial))
        } catch let error as Errno {
            let message = "cannot create a USB device through /dev/uhid: \(error)"
            throw error.code == EACCES || error.code == EPERM
                ? KeywayError(
                    .cannotServe, message,
                    remedy: Remedy(
                        "run as root, or get permission to open /dev/uhid",
                        hint: "run as root, or run `sudo make install-uhid` and join the group keyway-uhid; "
                            + "`keyway virtual run --hid` needs neither"))
                : KeywayError(
                    .cannotServe, message,
                    remedy: "load the kernel module with `sudo modprobe uhid`; in a container, pass /dev/uhid in")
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
            return [.report(HIDDevice.report(inWrite: event.dropFirst(4).prefix(Int(size))))]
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
            native(UInt16(HIDDevice.reportDescriptor.count)), native(HIDDevice.usbBus),
            native(UInt32(HIDDevice.vendor)), native(UInt32(HIDDevice.product)), Bytes(zeros: 8),
            HIDDevice.reportDescriptor,
        ]
        return fields.flatMap { $0 }
    }

    private static func native(_ value: some FixedWidthInteger) -> Bytes { withUnsafeBytes(of: value) { Bytes($0) } }

    private static func hasNode(serial: String) -> Bool {
        SystemFiles.entries(of: "/sys/class/hidraw").contains {
            SystemFiles.text(of: "/sys/class/hidraw/\($0)/device/uevent").contains("HID_UNIQ=\(serial)")
        }
    }
}
