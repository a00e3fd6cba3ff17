import FoundationEssentials
import KeywayBinding
import TestSupport
import Testing

@Suite struct MigrationTests {
    let rig: Rig
    var legacy: String { rig.folder.file("legacy-bindings") }
    var files: [String] { get throws { try FileManager.default.contentsOfDirectory(atPath: legacy).sorted() } }

    init() throws { rig = try Rig() }

    /// Gives the key's public point.
    @discardableResult
    func addRecord(_ name: String, user: String = "alice", type: String = "NONE") throws -> Bytes {
        let key = try PrivateKey.generate(.p256)
        let record: JSONValue = [
            "id": "tag", "userId": "id=\(user)", "userName": JSONValue(user), "kid": "kid-\(user)",
            "authType": JSONValue(type), "createdAt": 1_763_384_307.5, "biometricDomainState": "ignored",
        ]
        try write(record.description, to: "\(name).json")
        try write("-----BEGIN PRIVATE KEY-----\n\(key.pkcs8().base64)\n-----END PRIVATE KEY-----\n", to: "\(name).pem")
        return try key.publicKey.point()
    }

    func write(_ text: String, to file: String) throws {
        try FileManager.default.createDirectory(atPath: legacy, withIntermediateDirectories: true)
        try Data(text.utf8).write(to: URL(filePath: "\(legacy)/\(file)"))
    }

    func outcome() async -> String {
        do {
            return "migrated \(try await BindingMigration.migrate(storageConfig: rig.storage).migrated.count)"
        } catch MigrationError.noLegacyDataFound {
            return "noLegacyDataFound"
        } catch {
            return String("\(error)".prefix { $0 != "(" })
        }
    }

    @Test func migratesOnceAndThenHasNothingToDo() async throws {
        #expect(await outcome() == "noLegacyDataFound")
        let point = try addRecord("a")
        #expect(await outcome() == "migrated 1")
        #expect(await outcome() == "migrated 0")
        await BindingMigration.resetMigrationState()
        #expect(await outcome() == "noLegacyDataFound")
        let key = try #require(try await rig.storedKeys.first)
        #expect([key.keyTag, key.username, key.id] == ["tag", "alice", "kid-alice"])
        #expect(key.createdAt.timeIntervalSince1970 == 1_763_384_307.5)
        #expect(try await rig.sign().isSigned(by: point))
    }

    @Test(arguments: [false, true])
    func logsItsStartItsTotalsAndItsCleanUp(isAutomatic: Bool) async throws {
        try addRecord("a")
        try write("[]", to: "b.json")
        let notes = Notes()
        if isAutomatic {
            try await rig.sign { $0.logger = notes.logger }
        } else {
            try await BindingMigration.migrate(logger: notes.logger, storageConfig: rig.storage)
        }
        for note in ["starts: found 2 legacy records", "removed the legacy files of a", "ends: 1 migrated, 1 left"] {
            #expect(notes.text.contains(note))
        }
    }

    @Test func migratesIfNeeded() async throws {
        try addRecord("a")
        #expect(await BindingMigration.isMigrationNeeded(storageConfig: rig.storage))
        #expect(await BindingMigration.migrateIfNeeded(storageConfig: rig.storage))
        #expect(await !BindingMigration.isMigrationNeeded(storageConfig: rig.storage))
        #expect(try files.isEmpty)
    }

    @Test func aKeyAtAnotherServerDoesNotMakeMigrationNeedless() async throws {
        try await rig.bind()
        try addRecord("a")
        #expect(await !BindingMigration.migrateIfNeeded(storageConfig: rig.storage, server: "https://id.example.com"))
        #expect(await BindingMigration.migrateIfNeeded(storageConfig: rig.storage, server: "https://old.example.com"))
        #expect(try await Set(rig.storedKeys.map(\.server)) == ["id.example.com", "old.example.com"])
    }

    @Test func keepsTheFilesIfAskedEvenThroughLaterSigning() async throws {
        try addRecord("a")
        let notes = Notes()
        try await BindingMigration.migrate(
            accessGroup: "com.myapp.shared", logger: notes.logger, cleanupLegacyData: false, storageConfig: rig.storage)
        try await rig.sign()
        #expect(try files == ["a.json", "a.pem"] && notes.text.contains("kid-alice"))
        #expect(await !BindingMigration.isMigrationNeeded(storageConfig: rig.storage))
    }

    @Test @MainActor func bindingMigratesWithoutAskingForOthersKeys() async throws {
        try addRecord("a")
        try addRecord("b", user: "bob", type: "APPLICATION_PIN")
        let collector = CustomPinCollector("1234")
        try await rig.bind(user: "carol") { $0.pinCollector = collector }
        #expect(try await rig.storedKeys.map(\.username) == ["alice", "carol"] && collector.prompts.isEmpty)
        try await rig.sign(user: "bob") { $0.pinCollector = collector }
        #expect(try files.isEmpty && collector.prompts.count == 1)
    }

    @Test func anotherKeyUnderTheSameIdsIsNotTakenForStored() async throws {
        try addRecord("a")
        try addRecord("b")
        let report = try await BindingMigration.migrate(storageConfig: rig.storage)
        #expect(try report.left.map(\.name) == ["b"] && files == ["b.json", "b.pem"])
        try await BindingModule.deleteAllKeys(storageConfig: rig.storage)
        #expect(try files == ["b.json", "b.pem"])
    }

    @Test(arguments: [
        "", "[]", #"{"id":"a"}"#,
        #"{"id":"","userId":"u","userName":"","kid":"k","authType":"NONE","createdAt":1e300}"#,
    ])
    func onlyBadRecordsAreInvalidLegacyData(text: String) async throws {
        try write(text, to: "a.json")
        #expect(await outcome() == "invalidLegacyData")
        #expect(try files == ["a.json"])
    }

    @Test func anUnreadableFolderAndAnUnwritableStoreHaveTheirOwnErrors() async throws {
        try Data().write(to: URL(filePath: legacy))
        #expect(await outcome() == "failedToReadLegacyKeys")
        try FileManager.default.removeItem(atPath: legacy)
        try addRecord("a")
        try write("not a database, and long enough to have a header", to: "../bindings.db")
        #expect(await outcome() == "failedToSaveKeys")
        #expect(try files == ["a.json", "a.pem"])
    }
}
