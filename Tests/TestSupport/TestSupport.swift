import Dispatch
import FoundationEssentials
import Glibc
@_exported import KeywayCore
import Testing

/// Public vectors and real devices' output, which belong to others and so live outside the project.
package enum TestData {
    package static let folder = environmentValue("KEYWAY_TEST_DATA")
    /// For `.enabled(if:)`, so that a run without the data reports a skip.
    package static var isPresent: Bool { folder != nil }

    package static func data(_ path: String) throws -> Data {
        try Data(contentsOf: URL(filePath: "\(folder ?? ".")/\(path)"))
    }

    package static func json(_ path: String) throws -> JSONValue { try JSONValue(parsing: data(path)) }
}

/// A folder that is removed with its contents when the last reference goes.
package final class TemporaryFolder: Sendable {
    package let path: String

    package init() throws {
        var template = Array("/tmp/keyway-test-XXXXXX".utf8CString)
        path = try template.withUnsafeMutableBufferPointer { buffer in
            guard let start = buffer.baseAddress, let made = mkdtemp(start) else { throw Errno() }
            return String(cString: made)
        }
    }

    deinit { try? FileManager.default.removeItem(atPath: path) }

    package func file(_ name: String) -> String { "\(path)/\(name)" }
}

/// The error that `body` throws; nil if it succeeds. An error that is not a `KeywayError` fails the test.
package func failure<Value>(
    isolation: isolated (any Actor)? = #isolation, of body: () async throws -> Value
) async -> KeywayError? {
    do {
        _ = try await body()
        return nil
    } catch let error as KeywayError {
        return error
    } catch {
        Issue.record(error, "a foreign error leaked")
        return KeywayError(error)
    }
}

/// Waits until `condition` holds, and throws if it never does.
package func eventually(isolation: isolated (any Actor)? = #isolation, _ condition: () throws -> Bool) async throws {
    let deadline = ContinuousClock.now + .seconds(60)
    while try !condition() {
        guard .now < deadline else { throw KeywayError(.timedOut, "the condition never held") }
        try await Task.sleep(for: .milliseconds(2))
    }
}

/// Runs `work` while the main thread is blocked, as in a program that waits on a semaphore. Throws if it does not end.
@MainActor package func blockingTheMainThread(_ work: @escaping @Sendable () async throws -> Void) throws {
    let (done, failure) = (DispatchSemaphore(value: 0), Locked<(any Error)?>(nil))
    Task.detached {
        do { try await work() } catch { failure.withLock { $0 = error } }
        done.signal()
    }
    guard done.wait(timeout: .now() + 50) == .success else { throw KeywayError(.timedOut, "it needs the main thread") }
    if let error = failure.value { throw error }
}

extension JSONValue {
    /// The bytes of a hex string, as vectors hold them.
    package var hexBytes: Bytes? { string.flatMap { Bytes(hex: $0) } }
}
