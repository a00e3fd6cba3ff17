import CMalloc
import FoundationEssentials
import Glibc
import KeywayVirtual
import TestSupport

/// Checks that 10,000 ceremonies, a tenth of them cancelled, leave nothing behind.
///
/// It is a program and not a test, because a test runner keeps a backtrace of the errors that are thrown.
@main struct Leaks {
    struct Holdings {
        let descriptors: Int
        let threads: Int
        let heapBytes = mallinfo2().uordblks + mallinfo2().hblkhd

        init() throws {
            descriptors = try FileManager.default.contentsOfDirectory(atPath: "/proc/self/fd").count
            threads = try FileManager.default.contentsOfDirectory(atPath: "/proc/self/task").count
        }

        /// Dispatch ends a thread, and frees its cache, when it has been idle for five seconds.
        static func atRest() throws -> Holdings {
            try Waiter().pause(.seconds(8))
            return try Holdings()
        }
    }

    static let key = VirtualKey(pin: "1234")

    static func main() async throws {
        let folder = try TemporaryFolder()
        let server = try VirtualKeyServer(key, ports: .init(socket: folder.file("key"))) { print($0) }
        let sources: [AuthenticatorSource] = [.virtual(key), .socket(path: folder.file("key"))]

        try await run(1000, from: sources)
        let before = try Holdings.atRest()
        try await run(10_000, from: sources)
        let after = try Holdings.atRest()
        server.stop()
        withExtendedLifetime(folder) {}

        print("After warming up: \(before)\nAfter 10,000 more: \(after)")
        // Up to eight idle threads are kept. Dispatch's cache makes the heap vary by 80 kB; one block lost by each
        // ceremony would be 320 kB.
        guard after.descriptors <= before.descriptors, after.threads <= before.threads + 8,
            after.heapBytes < before.heapBytes + 128_000
        else {
            print("Something leaks.")
            exit(1)
        }
    }

    /// Of every ten, one registers, one uses the PIN, and one is cancelled while the key waits for a touch.
    private static func run(_ count: Int, from sources: [AuthenticatorSource]) async throws {
        let challenge = Data([1])
        let creation = CreationOptions(
            relyingParty: RelyingParty(name: "Example"), user: Account(id: Data([1]), name: "alice"),
            challenge: challenge, residentKey: .required)
        for round in 0..<count / 10 {
            var keys = KeyAccess(
                sources: [sources[round % sources.count]], interaction: ScriptedInteraction(pin: "1234"))
            keys.replacesPasskeys = true
            let client = WebAuthnClient(origin: try Origin("https://example.com"), keys: keys)
            let allowed = [try await client.register(creation).descriptor]
            _ = try await client.assert(RequestOptions(challenge: challenge, userVerification: .required))
            let request = RequestOptions(
                challenge: challenge, allowCredentials: allowed, userVerification: .discouraged)
            for _ in 0..<7 { _ = try await client.assert(request) }

            key.presence = .wait
            let ceremony = Task { await failure { try await client.assert(request) } }
            try await eventually { key.isWaitingForTouch }
            ceremony.cancel()
            guard await ceremony.value?.code == .cancelled else { throw KeywayError(.system, "a cancel was lost") }
            try await eventually { !key.isWaitingForTouch }
            key.presence = .approve
            key.clearLog()
        }
    }
}
