internal import CLinux
import FoundationEssentials
import Glibc
import Keyway

/// Looks at standard input without consuming it, since it may belong to a `while read` loop around the command.
enum UnreadInput {
    private static let peekBytes = 16384
    /// How long the first command of a pipeline, such as curl, gets to start writing.
    private static let patience = Duration.seconds(1)

    /// Whether a server's reply lies on standard input. With `waiting`, a pipeline is given time to deliver one.
    static func holdsServerReply(waiting: Bool) async throws -> Bool {
        guard !Input.hasReadStandardInput.value, isatty(STDIN_FILENO) == 0 else { return false }
        if waiting, try !Waiter().wait(for: STDIN_FILENO, atMost: .zero), isFedByPipeline {
            try await WorkerThread.run { _ = try $0.wait(for: STDIN_FILENO, atMost: patience) }
        }
        // Without white space, NULs and byte-order marks, text in any Unicode encoding reads as ASCII.
        let text = peek().filter { (0x21..<0x7F).contains($0) }
        // A long list of credentials may come before the challenge. Other JSON may be a loop's, a line at a time.
        let members = ["challenge", "allowCredentials", "excludeCredentials"]
        return text.first == UInt8(ascii: "<")
            || members.contains { text.contains("\"\($0)\":".utf8) || text.contains("\"\($0)\\\":".utf8) }
    }

    /// Whether standard input is some process's standard output. The idle pipe that a test runner leaves open is not,
    /// and must cost no wait.
    private static var isFedByPipeline: Bool {
        let files = FileManager.default
        guard let pipe = try? files.destinationOfSymbolicLink(atPath: "/proc/self/fd/0"), pipe.hasPrefix("pipe:"),
            let processes = try? files.contentsOfDirectory(atPath: "/proc")
        else { return false }
        return processes.contains { (try? files.destinationOfSymbolicLink(atPath: "/proc/\($0)/fd/1")) == pipe }
    }

    /// The next bytes of a file, a socket or a pipe.
    private static func peek() -> Bytes {
        var (status, bytes, copy) = (stat(), Bytes(zeros: peekBytes), [Int32](repeating: -1, count: 2))
        var count = 0
        switch fstat(STDIN_FILENO, &status) == 0 ? status.st_mode & S_IFMT : 0 {
        case S_IFREG: count = pread(STDIN_FILENO, &bytes, peekBytes, lseek(STDIN_FILENO, 0, SEEK_CUR))
        case S_IFSOCK: count = recv(STDIN_FILENO, &bytes, peekBytes, Int32(MSG_PEEK | MSG_DONTWAIT))
        case S_IFIFO where pipe(&copy) == 0:
            defer { for end in copy { close(end) } }
            let doNotBlock: UInt32 = 2  // SPLICE_F_NONBLOCK
            if tee(STDIN_FILENO, copy[1], peekBytes, doNotBlock) > 0 { count = read(copy[0], &bytes, peekBytes) }
        default: break
        }
        return Bytes(bytes.prefix(max(count, 0)))
    }
}
