import FoundationEssentials
import Testing

@testable import Keyway

@Test(arguments: [
    (CTAPStatus.userActionTimeout, 30.0, true), (.actionTimeout, 1, true), (.userActionTimeout, 0.1, false),
    (.operationDenied, 10, true), (.operationDenied, 9.9, false), (.keepAliveCancel, 30, false), (.ok, 30, false),
    (.pinRequired, 10, true), (.pinRequired, 9.9, false),
])
func aKeyIsAskedAgainOnlyWhenItsOwnTimerEnded(status: CTAPStatus, seconds: Double, isAskedAgain: Bool) {
    let timer = KeyTimer(elapsed: .seconds(seconds))
    #expect(timer.allowsRetry(after: status, isVirtual: false, isInteractive: false) == isAskedAgain)
    #expect(timer.allowsRetry(after: status, isVirtual: true, isInteractive: true) == isAskedAgain)
    #expect(!timer.allowsRetry(after: status, isVirtual: true, isInteractive: false))
}

@Test(
    arguments: [(0.06, nil, false, 10), (9.9, nil, true, 60), (30, nil, false, 30), (0.06, 2, true, 2)]
        as [(Double, Double?, Bool, Double)])
func aServersShortTimeoutIsRaisedAndTheCallersIsExact(
    server: Double, caller: Double?, isInteractive: Bool, expected: Double
) {
    let keys = KeyAccess(interaction: User(isInteractive: isInteractive), timeout: caller.map(Duration.seconds))
    let (before, deadline, after) = (
        ContinuousClock.now, keys.ceremony(timeout: .seconds(server)).deadline, ContinuousClock.now
    )
    #expect((before...after).contains(deadline - .seconds(expected)))
}

@Test func readersAreFoundInSysfsAndOneThatTheKernelClaimsIsNamed() throws {
    let (sysfs, files) = (try TemporaryFolder(), FileManager.default)
    let devices = [
        ("ACR122U PICC Interface", "072f", "0b", "pn533_usb"), ("Contact reader", "076b", "0b", "usbfs"),
        ("YubiKey CCID", "1050", "0b", "usbfs"), ("Nitrokey 3", "20a0", "0b", "usbfs"),
        ("Keyboard", "046d", "03", "usbhid"),
    ]
    for (number, (product, vendor, interfaceClass, driver)) in devices.enumerated() {
        let (device, interface) = (sysfs.file("1-\(number)"), sysfs.file("1-\(number):1.0"))
        for folder in [device, interface] {
            try files.createDirectory(atPath: folder, withIntermediateDirectories: true)
        }
        let attributes = [
            "\(device)/product": product, "\(device)/idVendor": vendor, "\(device)/busnum": "1",
            "\(device)/devnum": "\(number)",
            "\(interface)/bInterfaceClass": interfaceClass,
        ]
        for (path, value) in attributes { try Data((value + "\n").utf8).write(to: URL(filePath: path)) }
        try files.createSymbolicLink(atPath: interface + "/driver", withDestinationPath: "../../drivers/" + driver)
    }
    let readers = USBReader.all(
        in: sysfs.path, keys: [HIDNode(path: "/dev/hidraw0", address: USBAddress(bus: 1, device: 3))])
    #expect(readers.map(\.name) == ["ACR122U PICC Interface", "Contact reader"])
    #expect(readers.map(\.isClaimedByNFCDriver) == [true, false])
}
