import FoundationEssentials
import Glibc

/// A smart-card reader on USB, as sysfs shows it. Looking there starts no service and touches no card.
package struct USBReader {
    package let name: String
    /// The kernel driver that has claimed it. pcscd can use only a reader that has none, or `usbfs`, its own claim.
    let driver: String?

    /// Linux's own NFC driver claims some readers, the ACR122U among them, and pcscd then cannot open them.
    package var isClaimedByNFCDriver: Bool { driver == "pn533_usb" }

    /// SCM, Omnikey and Reiner SCT. Some of their readers have a driver of their own in pcscd, and no CCID descriptor.
    private static let readerMakers = ["04e6", "076b", "0c4b"]
    private static let yubico = "1050"

    /// The readers that are no part of a FIDO key. Yubico makes no other, and a YubiKey may have FIDO switched off.
    package static func all(
        in folder: String = "/sys/bus/usb/devices", keys: @autoclosure () -> [HIDNode] = HIDNode.all()
    )
        -> [USBReader]
    {
        SystemFiles.entries(of: folder).compactMap { interface in
            guard let device = interface.split(separator: ":").dropLast().first else { return nil }
            func attribute(_ name: String) -> String { SystemFiles.text(of: "\(folder)/\(device)/\(name)").trimmed }
            let isReader =
                switch SystemFiles.text(of: "\(folder)/\(interface)/bInterfaceClass").trimmed {
                case "0b": true
                case "ff": readerMakers.contains(attribute("idVendor")) || hasVendorCCID("\(folder)/\(device)")
                default: false
                }
            guard isReader, attribute("idVendor") != yubico else { return nil }
            let address = USBAddress(bus: Int(attribute("busnum")) ?? 0, device: Int(attribute("devnum")) ?? 0)
            guard !keys().contains(where: { $0.isKey && $0.address == address }) else { return nil }
            let link = try? FileManager.default.destinationOfSymbolicLink(atPath: "\(folder)/\(interface)/driver")
            return USBReader(name: attribute("product"), driver: link?.split(separator: "/").last.map(String.init))
        }
    }

    /// Whether an interface of the vendor's own class is followed by CCID's 54-byte descriptor. That is how the CCID
    /// driver knows a reader from before the smart-card class was assigned.
    private static func hasVendorCCID(_ device: String) -> Bool {
        var reader = ByteReader((try? Descriptor.contents(of: device + "/descriptors")) ?? [])
        var followsVendorInterface = false
        while let length = reader.byte(), length >= 2, let body = reader.bytes(Int(length) - 1) {
            if followsVendorInterface, length == 54 { return true }
            followsVendorInterface = length == 9 && body[0] == 4 && body[4] == 0xFF
        }
        return false
    }
}

/// What can be known of pcscd without connecting to it. Where systemd holds its socket, connecting starts it, and it
/// then takes a YubiKey's smart-card interface from GnuPG for a minute.
package enum SmartCardService {
    private static var socket: String { environmentValue("PCSCLITE_CSOCK_NAME") ?? "/run/pcscd/pcscd.comm" }

    /// pcscd keeps its pid file beside its socket for as long as it runs.
    private static var isRunning: Bool {
        access(URL(filePath: socket).deletingLastPathComponent().appending(path: "pcscd.pid").path, F_OK) == 0
    }

    package static var hasSocket: Bool { access(socket, F_OK) == 0 }
    /// Whether it runs already, or there is a reader for it to serve.
    package static var isWorthContacting: Bool { isRunning || !USBReader.all().isEmpty }
}

/// Small files and folders of the system. One that cannot be read counts as empty.
package enum SystemFiles {
    package static func entries(of folder: String) -> [String] {
        ((try? FileManager.default.contentsOfDirectory(atPath: folder)) ?? []).sorted()
    }

    package static func text(of path: String) -> String {
        String(decoding: (try? Descriptor.contents(of: path)) ?? [], as: UTF8.self)
    }
}
