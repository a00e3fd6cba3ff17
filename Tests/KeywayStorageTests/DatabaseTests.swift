import FoundationEssentials
import Glibc
import KeywayStorage
import Testing

private let schema = "CREATE TABLE notes (number INTEGER, label TEXT, body BLOB)"
private let notes = Database.Format(name: "notes", applicationID: 7, migrations: [schema])
private let laterNotes = Database.Format(
    name: "notes", applicationID: 7, migrations: [schema, "ALTER TABLE notes ADD COLUMN extra TEXT"])

@Suite struct DatabaseTests {
    let folder: TemporaryFolder
    var path: String { folder.file("notes.db") }

    init() throws { folder = try TemporaryFolder() }

    private func contents() throws -> Data { try Data(contentsOf: URL(filePath: path)) }

    private func mode(of path: String) -> mode_t {
        var status = stat()
        stat(path, &status)
        return status.st_mode & 0o777
    }

    @Test func valuesComeBackAsTheyWereBound() throws {
        try Database(path: path, format: notes).write {
            try $0.execute("INSERT INTO notes VALUES (?, ?, ?)", Int.min, "it's\0é", Bytes())
            try $0.execute("INSERT INTO notes VALUES (?, ?, ?)", true, String?.none, Bytes([0, 255]))
        }
        let rows = try Database(path: path, format: notes).read { try $0.rows("SELECT * FROM notes") }
        #expect(try rows.map { try $0.int("number") } == [.min, 1])
        #expect(try rows.map { try $0.optionalText("label") } == ["it's\0é", nil])
        #expect(try rows.map { try $0.bytes("body") } == [[], [0, 255]])
        #expect(throws: KeywayError.self) { try rows[0].text("number") }
        #expect(mode(of: path) == 0o600)
    }

    @Test func aFailedChangeIsUndone() throws {
        let database = try Database(path: nil, format: notes)
        #expect(throws: CancellationError.self) {
            try database.write {
                try $0.execute("INSERT INTO notes (number) VALUES (1)")
                throw CancellationError()
            }
        }
        #expect(try database.read { try $0.rows("SELECT * FROM notes") }.isEmpty)
    }

    @Test func connectionsRacingToCreateAndCountLoseNothing() async throws {
        let path = path
        try await withThrowingTaskGroup(of: Void.self) { group in
            for _ in 0..<6 {
                group.addTask {
                    try await WorkerThread.run { _ in
                        let database = try Database(path: path, format: notes) {
                            try $0.execute("INSERT INTO notes (number) VALUES (0)")
                        }
                        for _ in 0..<5 {
                            try database.write {
                                let number = try $0.row("SELECT number FROM notes")?.int("number") ?? 0
                                try $0.execute("UPDATE notes SET number = ?", number + 1)
                            }
                        }
                    }
                }
            }
            try await group.waitForAll()
        }
        let rows = try Database(path: path, format: notes).read { try $0.rows("SELECT number FROM notes") }
        #expect(try rows.map { try $0.int("number") } == [30])
    }

    @Test func anOlderFileIsMigratedAndANewerOneRefused() async throws {
        try Database(path: path, format: notes).write { try $0.execute("INSERT INTO notes (number) VALUES (5)") }
        let row = try Database(path: path, format: laterNotes).read { try $0.row("SELECT * FROM notes") }
        #expect(try row?.int("number") == 5 && row?.isNull("extra") == true)
        let before = try contents()
        #expect(await failure { try Database(path: path, format: notes) }?.code == .newerFile)
        #expect(try contents() == before)
    }

    @Test(arguments: ["one byte", "text", "cut short", "another kind"])
    func aDamagedOrForeignFileIsLeftUntouched(kind: String) async throws {
        let other = Database.Format(name: "other", applicationID: 8, migrations: [schema])
        _ = try Database(path: path, format: kind == "another kind" ? other : notes)
        let replacements = [
            "one byte": Data([10]), "text": Data("not a database".utf8), "cut short": try contents().prefix(4096),
        ]
        try replacements[kind]?.write(to: URL(filePath: path))
        let before = try contents()
        let error = await failure { try Database(path: path, format: notes) }
        #expect(error?.code == .damagedFile && error?.message.contains(path) == true)
        #expect(try contents() == before)
    }

    @Test func anEmptyFileIsNeverAdoptedUnasked() async throws {
        #expect(await failure { try Database(existing: path, format: notes) }?.code == .invalidInput)
        #expect(access(path, F_OK) != 0)
        try Data().write(to: URL(filePath: path))
        #expect(await failure { try Database(existing: path, format: notes) }?.code == .damagedFile)
        // By size, because Foundation leaks its buffer when it reads an empty file.
        #expect(try FileManager.default.attributesOfItem(atPath: path)[.size] as? UInt == 0)

        _ = try Database(path: path, format: notes)
        #expect(try Database(existing: path, format: notes).read { try $0.rows("SELECT * FROM notes") }.isEmpty)
    }

    @Test func anotherProgramsDatabaseWithNoTablesIsRefused() async throws {
        try Database(path: path, format: .init(name: "bare", applicationID: 0, migrations: ["SELECT 1"])).write {
            try $0.execute("PRAGMA user_version = 0")
        }
        let before = try contents()
        #expect(await failure { try Database(path: path, format: notes) }?.code == .damagedFile)
        #expect(try contents() == before)
    }

    @Test(arguments: [true, false])
    func aWaitForALockEndsWhenTheWaiterSays(sharesConnection: Bool) async throws {
        let holder = try Database(path: path, format: notes)
        let other = sharesConnection ? holder : try Database(path: path, format: notes)
        let (isHeld, release) = (Locked(false), try Wakeup())
        async let holding: Void = WorkerThread.run { waiter in
            try holder.write { _ in
                isHeld.withLock { $0 = true }
                try waiter.wait(for: release.descriptor)
            }
        }
        try await eventually { isHeld.value }

        let waiting = Task { try await WorkerThread.run { try other.write(waiter: $0) { _ in } } }
        waiting.cancel()
        #expect(await failure { try await waiting.value } == .cancelled)

        release.raise()
        try await holding
        try other.write { try $0.execute("DELETE FROM notes") }
    }

    @Test func aFullDiskIsNamedAndLosesNothing() async throws {
        let database = try Database(path: path, format: notes) {
            try $0.execute("INSERT INTO notes (number) VALUES (1)")
        }
        let error = await failure {
            try database.write {
                try $0.execute("PRAGMA max_page_count = 4")
                try $0.execute("INSERT INTO notes (body) VALUES (?)", Bytes(zeros: 100_000))
            }
        }
        #expect(error?.code == .storageUnavailable && error?.description.contains("disk is full") == true)
        #expect(try database.read { try $0.rows("SELECT * FROM notes") }.count == 1)
    }

    @Test func aMissingFolderIsNamed() async {
        let error = await failure { try Database(path: folder.file("absent/notes.db"), format: notes) }
        #expect(error?.code == .storageUnavailable && error?.remedy == "check that its folder exists")
    }

    @Test func deletedDataLeavesTheFile() throws {
        let (database, secret) = (try Database(path: path, format: notes), Bytes("a private key".utf8))
        try database.write { try $0.execute("INSERT INTO notes (body) VALUES (?)", secret) }
        #expect(try contents().octets.contains(secret))
        try database.write { try $0.execute("DELETE FROM notes") }
        #expect(try !contents().octets.contains(secret))
    }

    @Test(
        arguments: [
            (["KEYWAY_HOME": "k", "XDG_DATA_HOME": "/x", "HOME": "/h"], "k"),
            (["XDG_DATA_HOME": "/x", "HOME": "/h"], "/x/keyway"),
            (["XDG_DATA_HOME": "relative", "HOME": "/h"], "/h/.local/share/keyway"),
            ([:], nil),
        ] as [([String: String], String?)])
    func theDataFolderFollowsTheEnvironment(environment: [String: String], expected: String?) {
        #expect((try? DataFolder.path { environment[$0] }) == expected)
    }

    @Test func newFoldersArePrivate() throws {
        #expect(try DataFolder.file("f", in: folder.file("a/b")) == folder.file("a/b/f"))
        #expect([mode(of: folder.file("a")), mode(of: folder.file("a/b"))] == [0o700, 0o700])
    }
}
