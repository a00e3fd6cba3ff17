import Glibc
import Testing

@testable import Keyway

private let key = AuthenticatorDescription(device: "/dev/hidraw0", name: "key", transport: .usb)

/// Opens a link to a scripted device, and sends one request. The device answers each request with `replies`.
private func exchange(
    deadline: Duration = .seconds(60), seen: Locked<[String]> = Locked([]),
    replies: @escaping @Sendable (_ requestsSoFar: Int) -> [String]
) async throws -> Bytes {
    var pair: [Int32] = [0, 0]
    try Errno.check { socketpair(AF_UNIX, Int32(SOCK_STREAM.rawValue | SOCK_CLOEXEC.rawValue), 0, &pair) }
    let device = Descriptor(owning: pair[1])
    try WorkerThread().submit {
        while let report = try? device.read(upTo: 64), report.count == 64 {
            let count = seen.withLock { seen in
                seen.append(report.prefix(5).hex)
                return seen.count { $0.hasSuffix("90") }
            }
            // Another program's INIT is answered first, with its own nonce and channel.
            let greetings = ["0000000000000000" + "0000000b", report[7..<15].hex + "0000000a"].map {
                "ffffffff860011\($0)0201020305"
            }
            for hex in report[4] == 0x86 ? greetings : report[4] == 0x90 ? replies(count) : [] {
                let bytes = Bytes(hex: hex) ?? []
                try? device.write(bytes + Bytes(zeros: 64 - bytes.count))
            }
        }
    }
    return try await WorkerThread.run { [host = pair[0]] waiter in
        let link = try HIDLink(Descriptor(owning: host), medium: .socket, key: key, waiter: waiter)
        return try link.exchange(.cbor, [4], waiter: Waiter(deadline: .now + deadline)) { _ in }
    }
}

@Test func otherChannelsAndKeepAlivesAreSkipped() async throws {
    let reply = try await exchange { _ in
        ["0000000b9000017f", "0000000abb000102", "0000000b00ffff", "0000000a90000200aa"]
    }
    #expect(reply == [0, 0xAA])
}

@Test func aBusyKeyIsCalledInUse() async throws {
    #expect(await failure { try await exchange { _ in ["0000000abf000106"] } }?.code == .keyBusy)
}

@Test func aChannelThatWasGivenAwayIsOpenedAgain() async throws {
    #expect(try await exchange { $0 == 1 ? ["0000000abf00010b"] : ["0000000a90000100"] } == [0])
}

@Test func aReplyOutOfOrderIsAFault() async {
    #expect(
        await failure { try await exchange { _ in ["0000000a900100", "0000000a01"] } }?.message.contains("out of order")
            == true)
}

@Test func theDeadlineSendsCancel() async throws {
    let seen = Locked<[String]>([])
    #expect(
        await failure { try await exchange(deadline: .seconds(1), seen: seen) { _ in ["0000000abb000102"] } }?.code
            == .timedOut)
    try await eventually { seen.value.last == "0000000a91" }
}

@Test func onlyAFIDODescriptorMakesAKey() throws {
    let fido = "06d0f10901a1010920150026ff007508954081020921150026ff00750895409102c0"
    #expect(Bytes(hex: fido).flatMap(ReportSizes.init) == ReportSizes(input: 64, output: 64))
    #expect(
        Bytes(hex: fido.replacing("9540", with: "9520")).flatMap(ReportSizes.init) == ReportSizes(input: 32, output: 32)
    )
    #expect(Bytes(hex: "05010906a101050719e029e71500250175019508810206").flatMap(ReportSizes.init) == nil)
}
