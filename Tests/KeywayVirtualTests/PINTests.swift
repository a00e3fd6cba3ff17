import KeywayVirtual
import Testing

@Suite struct PINTests {
    let platform = Platform(pin: Platform.pin)

    private func status(ofPIN pin: String) -> CTAPStatus? {
        do { try platform.token(pin: pin) } catch { return error as? CTAPStatus }
        return .ok
    }

    private func replug() {
        platform.key.unplug()
        platform.key.plug()
    }

    @Test func threeWrongPINsBlockUntilReplugAndEightForGood() throws {
        var statuses: [CTAPStatus?] = []
        for _ in 0..<3 {
            statuses += (0..<4).map { _ in status(ofPIN: "0000") }
            replug()
        }
        let round: [CTAPStatus] = [.pinInvalid, .pinInvalid, .pinAuthBlocked, .pinAuthBlocked]
        #expect(statuses == round + round + [.pinInvalid, .pinBlocked, .pinBlocked, .pinBlocked])
        #expect(status(ofPIN: Platform.pin) == .pinBlocked && platform.key.counts.pinChecks == 8)
        try platform.send(.reset)
        #expect(status(ofPIN: Platform.pin) == .pinNotSet)
    }

    @Test func aResetIsTakenOnlySoonAfterPowerUp() throws {
        let made = try platform.make()
        platform.key.advanceClock(by: .seconds(11))
        #expect(throws: CTAPStatus.notAllowed) { try platform.send(.reset) }
        replug()
        try platform.send(.reset)
        #expect(throws: CTAPStatus.noCredentials) { try platform.get(made) }
    }

    @Test func aTokenServesOneSiteAndOneTouch() throws {
        let made = try platform.make()
        let token = try platform.token()
        #expect(try platform.get(made, token: token, silent).signed.flags == .userVerified)
        #expect(throws: CTAPStatus.pinAuthInvalid) { try platform.make(rp: "example.org", token: token) }
        #expect(try platform.get(made, token: token).signed.flags == [.userPresent, .userVerified])
        #expect(throws: CTAPStatus.pinAuthInvalid) { try platform.get(made, token: token) }
    }

    @Test func aTokenHasOnlyItsPermissionsAndEndsWithTheNext() throws {
        let first = try platform.token(permissions: 1)
        #expect(throws: CTAPStatus.pinAuthInvalid) { try platform.get(token: first) }
        try platform.token()
        #expect(throws: CTAPStatus.pinAuthInvalid) { try platform.make(token: first) }
        #expect(throws: CTAPStatus.invalidParameter) { try platform.token(permissions: 0) }
        #expect(throws: CTAPStatus.unauthorizedPermission) { try Platform(.small, pin: "1234").token(permissions: 8) }
    }

    @Test func aTokenLapsesUnusedAfter30SecondsAndUsedAfterTenMinutes() throws {
        let made = try platform.make()
        let unused = try platform.token()
        platform.key.advanceClock(by: .seconds(31))
        #expect(throws: CTAPStatus.pinAuthInvalid) { try platform.get(made, token: unused) }
        let used = try platform.token()
        for _ in 0..<2 {
            try platform.get(made, token: used, silent)
            platform.key.advanceClock(by: .seconds(301))
        }
        #expect(throws: CTAPStatus.pinAuthInvalid) { try platform.get(made, token: used) }
    }

    @Test func aCTAP20KeyWantsItsPINToRegisterAndKeepsItsToken() throws {
        var old = Platform(.ctap20, pin: Platform.pin)
        old.version = 1
        #expect(throws: CTAPStatus.pinRequired) { try old.make() }
        #expect(throws: CTAPStatus.invalidSubcommand) { try old.token() }
        let token = try old.token(permissions: nil)
        #expect(try old.get(old.make(token: token), token: token).signed.flags.contains(.userVerified))
    }

    @Test func wrongFingersBlockTheReaderUntilThePINIsGiven() throws {
        let reader = Platform(.fingerprint, pin: Platform.pin)
        reader.key.fingerMatches = false
        for status: CTAPStatus in [.uvInvalid, .uvInvalid, .uvBlocked, .uvBlocked] {
            #expect(throws: status) { try reader.token(pin: nil) }
        }
        reader.key.fingerMatches = true
        try reader.token()
        #expect(try reader.make(token: reader.token(pin: nil)).authenticatorData.flags.contains(.userVerified))
        #expect(reader.key.counts.fingers == 4 && reader.key.counts.touches == 0)
    }

    @Test(arguments: [("123", "standard"), (String(repeating: "é", count: 32), "standard"), ("1234", "u2f")])
    func aStartingPINThatTheKeyCannotHaveIsNamed(pin: String, profile: String) async throws {
        let key = VirtualKey(profile: try .init(named: profile), pin: pin)
        #expect(await failure { try key.send([4]) }?.code == .pinRejected)
    }
}
