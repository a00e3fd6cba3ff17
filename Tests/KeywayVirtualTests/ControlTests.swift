import KeywayVirtual
import Testing

@Suite struct ControlTests {
    let platform = Platform()
    var key: VirtualKey { platform.key }

    private func startWaiting() async throws -> Task<UInt8?, any Error> {
        key.presence = .wait
        let task = Task { [key] in
            try await WorkerThread.run { try key.send(CTAPCommand.selection.request(), waiter: $0).first }
        }
        try await eventually { key.isWaitingForTouch }
        return task
    }

    @Test func aWaitEndsWithATouchARefusalOrTheKeysTimeOut() async throws {
        let endings: [(() -> Void, CTAPStatus)] = [
            (key.touch, .ok), ({ key.presence = .deny }, .operationDenied),
            ({ key.advanceClock(by: .seconds(31)) }, .userActionTimeout),
        ]
        for (end, status) in endings {
            let waiting = try await startWaiting()
            end()
            #expect(try await waiting.value == status.rawValue)
        }
        #expect(key.counts.touches == 1 && !key.isWaitingForTouch)
    }

    @Test func aWaitEndsWithCancellationOrRemoval() async throws {
        let cancelled = try await startWaiting()
        cancelled.cancel()
        #expect(await failure { try await cancelled.value }?.code == .cancelled)
        let pulled = try await startWaiting()
        key.unplug()
        key.plug()
        #expect(await failure { try await pulled.value }?.code == .keyRemoved)
        #expect(key.log.map(\.status) == [0x2D, nil])
    }

    @Test func theSourceFollowsThePlug() async throws {
        let source = AuthenticatorSource.virtual(key)
        var changes = source.changes().makeAsyncIterator()
        var found: [Int] = []
        for action in [{}, key.unplug, key.plug] {
            action()
            await changes.next()
            found.append(try await source.scan().count)
        }
        #expect(found == [1, 0, 1])
        #expect(key.description.isVirtual && key.description.device != VirtualKey().description.device)
    }

    @Test func anErrorSparesGetInfoUnlessItIsNamed() throws {
        key.inject(.error(0x06))
        key.inject(.error(0x7F).on("getInfo"))
        #expect(throws: CTAPStatus.other) { try platform.send(.getInfo) }
        try platform.send(.getInfo)
        #expect(throws: CTAPStatus.channelBusy) { try platform.make() }
        try platform.make()
    }

    @Test func faultsInAResultWaitForARealAssertionAndStrikeOnce() throws {
        key.inject(.badSignature)
        key.inject(.rewoundCounter)
        key.inject(.zeroCounter)
        let made = try platform.make()
        let replies = try [silent, [:], [:], [:]].map { try platform.get(made, $0) }
        #expect(try replies.map { try $0.isSigned(by: made) } == [true, false, true, true])
        #expect(try replies.map { try $0.signed.signCount } == [2, 1, 0, 5])
    }

    @Test func aFaultCoversEveryAccountInOneAssertion() throws {
        for user: UInt8 in [1, 2] { try platform.make(user: user, discoverable) }
        key.inject(.noPresence)
        #expect(try [platform.get(), platform.send(.getNextAssertion)].map { try $0.signed.flags } == [[], []])
    }

    @Test func aCredentialKeepsTheBackupFlagsThatItWasMadeWith() throws {
        key.inject(.backupFlags(eligible: true, backedUp: false))
        let made = try platform.make()
        #expect(try platform.get(made).signed.flags == [.userPresent, .backupEligible])
    }

    @Test func aSeedFixesIdsAndKeys() throws {
        func series(seed: String?) throws -> [Bytes] {
            let platform = Platform(seed: seed)
            return try [-7, -7, -8, -36].map { try platform.make(algorithm: $0).authenticatorData.raw }
        }
        #expect(try series(seed: "a") == series(seed: "a"))
        #expect(try Set(["a", "b", nil, nil].flatMap(series)).count == 16)
    }

    @Test(arguments: [
        "", "fly", "plug now", "presence", "presence maybe", "finger 1", "clock nan", "clock -1", "fault",
        "fault error 0",
        "fault error 256", "fault delay 1e99", "fault unplug on nothing", "fault on getInfo", "fault full-store 1",
    ])
    func aBadActionIsRefused(line: String) async {
        #expect(await failure { try ControlAction(line.split(separator: " ").map(String.init)) }?.code == .invalidInput)
    }
}
