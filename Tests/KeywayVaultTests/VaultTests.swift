import FoundationEssentials
import KeywayVirtual
import TestSupport
import Testing

@testable import KeywayVault

@Suite struct VaultTests {
    let folder: TemporaryFolder
    let vault: Vault

    init() throws {
        folder = try TemporaryFolder()
        vault = try Vault(name: "test", folder: folder.path)
    }

    func record(
        _ id: String, _ key: SigningKey, _ protection: KeyProtection = .unprotected,
        using unlocker: Unlocker = Unlocker()
    )
        async throws -> Vault.Record
    {
        let sealed = try await SealedKey(key, user: id, protection: protection, using: unlocker)
        return Vault.Record(id: id, keys: ["signing": sealed], metadata: ["name": JSONValue(id)])
    }

    /// Whether any file holds the private value: as bytes, in hex, or in either base64 alphabet.
    func folderReveals(_ key: SigningKey) throws -> Bool {
        let scalar = try key.key.rawValue()
        let forms = [scalar] + [scalar.hex, scalar.base64, scalar.base64URL].map { Bytes($0.utf8) }
        return try FileManager.default.contentsOfDirectory(atPath: folder.path).contains { name in
            let contents = try Data(contentsOf: URL(filePath: folder.file(name))).octets
            return forms.contains { contents.firstRange(of: $0) != nil }
        }
    }

    @Test(arguments: KeyProtection.allCases)
    func aCopyOfTheFolderSignsOnlyWithWhatSealedIt(protection: KeyProtection) async throws {
        let (key, owner) = (try SigningKey(), Unlocker(VirtualKey(profile: .fingerprint, pin: "1234")))
        let made = try await record("ada", key, protection, using: owner)
        try await vault.write { try $0.store(made) }
        #expect(try folderReveals(key) == (protection == .unprotected))

        let elsewhere = try TemporaryFolder()
        try FileManager.default.copyItem(atPath: folder.path, toPath: elsewhere.file("copy"))
        let copied = try #require(
            try await Vault(name: "test", folder: elsewhere.file("copy")).read { try $0.record("ada") })
        #expect(copied == made)
        let sealed = try #require(copied.keys["signing"])
        var thief = Unlocker(VirtualKey(profile: .fingerprint, pin: "1234"))
        thief.pin = .fixed("4321")
        let refusals: [KeyProtection: KeywayError.Code] = [
            .applicationPIN: .wrongApplicationPIN, .fingerprint: .noCredential, .securityKey: .noCredential,
        ]
        #expect(await failure { try await sealed.open(using: thief) }?.code == refusals[protection])
        #expect(try await sealed.open(using: owner).jwk() == key.jwk())
    }

    @Test func deletedAndReplacedKeysAreOverwritten() async throws {
        let keys = try (0..<40).map { _ in try SigningKey() }
        var (old, new): ([Vault.Record], [Vault.Record]) = ([], [])
        for (index, key) in keys.enumerated() { old.append(try await record("user \(index)", key)) }
        for each in old.prefix(20) { new.append(try await record(each.id, SigningKey())) }
        try await vault.write { [old] in try old.forEach($0.store) }
        #expect(try keys.allSatisfy(folderReveals))

        try await vault.write { [old, new] vault in
            try new.forEach(vault.store)
            for each in old.dropFirst(20) { try vault.delete(each.id) }
        }
        #expect(try !keys.contains(where: folderReveals))
        #expect(try await vault.read { try $0.decodeAll { $0 }.values } == new)
    }

    @Test func aDamagedRecordHidesNoOther() async throws {
        let (ada, bob) = try await (record("ada", SigningKey()), record("bob", SigningKey()))
        try await vault.write { try [ada, bob].forEach($0.store) }
        let (names, damaged) = try await vault.read { vault in
            try vault.decodeAll { record -> String? in
                if record.id == "ada" { throw vault.damaged(record.id) }
                return record.id
            }
        }
        #expect(names == ["bob"] && damaged == ["ada"])
    }

    @Test func aWaitForAnotherChangeCanBeCancelledAndOtherRecordsDoNotWait() async throws {
        let vault = vault
        try await vault.withExclusiveChange(of: "ada") {
            let waiting = Task { try await vault.withExclusiveChange(of: "ada") {} }
            try await vault.withExclusiveChange(of: "bob") {}
            waiting.cancel()
            #expect(await failure { try await waiting.value } == .cancelled)
        }
        try await vault.withExclusiveChange(of: "ada") {}
    }

    @Test func aCancelledTaskCanStillRecordAnOutcome() async throws {
        let (vault, made) = (vault, try await record("ada", SigningKey()))
        try await Task {
            withUnsafeCurrentTask { $0?.cancel() }
            try await vault.write { try $0.store(made) }
        }.value
        #expect(try await vault.read { try $0.decodeAll { $0 }.values } == [made])
    }

    @Test func aFailedTransactionChangesNothing() async throws {
        let (old, new) = try await (record("ada", SigningKey()), record("ada", SigningKey()))
        try await vault.write { try $0.store(old) }
        let error = await failure {
            try await vault.write { vault in
                try vault.store(new)
                throw KeywayError.cancelled
            }
        }
        #expect(error == .cancelled)
        #expect(try await vault.read { try $0.decodeAll { $0 }.values } == [old])
    }
}
