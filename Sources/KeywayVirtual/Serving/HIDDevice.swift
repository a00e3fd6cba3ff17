/// How the key presents itself as a HID device, through uhid and through the preloaded library alike.
enum HIDDevice {
    /// Usage page F1D0, with one 64-byte report each way.
    static let reportDescriptor: Bytes = [
        0x06, 0xD0, 0xF1, 0x09, 0x01, 0xA1, 0x01,
        0x09, 0x20, 0x15, 0x00, 0x26, 0xFF, 0x00, 0x75, 0x08, 0x95, 0x40, 0x81, 0x02,
        0x09, 0x21, 0x15, 0x00, 0x26, 0xFF, 0x00, 0x75, 0x08, 0x95, 0x40, 0x91, 0x02,
        0xC0,
    ]
    /// The pid.codes pair that is set aside for testing.
    static let (vendor, product): (UInt16, UInt16) = (0x1209, 0x0001)
    static let usbBus: UInt16 = 3

    /// The report in what a program wrote to hidraw. A write starts with a report number, here always zero.
    static func report(inWrite data: some Collection<UInt8>) -> Bytes {
        let report = data.dropFirst(data.count > CTAPHID.reportSize ? 1 : 0).prefix(CTAPHID.reportSize)
        return Bytes(report) + Bytes(zeros: CTAPHID.reportSize - report.count)
    }
}
