import Glibc

/// The controlling terminal, where prompts go even while standard input and output are piped.
package struct Terminal: Sendable {
    /// Non-blocking, so that a read can always be given up.
    private let device: Descriptor
    private let screen: Descriptor

    /// Opens `/dev/tty`. Nil if the process has no terminal.
    package init?() {
        guard let device = try? Descriptor(open: "/dev/tty", O_RDWR | O_NONBLOCK),
            let screen = try? Descriptor(open: "/dev/tty", O_WRONLY)
        else { return nil }
        (self.device, self.screen) = (device, screen)
    }

    /// Writes `text` as it is. The caller makes outside text `printable` first.
    package func write(_ text: String) { try? screen.write(Bytes(text.utf8)) }

    /// One line, without its end. End of input is `declined`. Cancelling the task restores the terminal.
    package func ask(_ prompt: String, secret: Bool = false) async throws -> String {
        if secret { discardTypeAhead() }
        return try await WorkerThread.run { waiter in try readLine(after: prompt, secret: secret, waiter: waiter) }
    }

    /// The index of one of `choices`, asked for until the answer is one.
    package func choose(_ title: String, from choices: [String], default preset: Int? = nil) async throws -> Int {
        write(title.printableLine + "\n" + choices.enumerated().map { "  \($0 + 1). \($1.printable)\n" }.joined())
        while true {
            let answer = try await ask("Choose 1-\(choices.count)\(preset.map { " [\($0 + 1)]" } ?? ""): ").trimmed
            if answer.isEmpty, let preset { return preset }
            if let number = Int(answer), number >= 1, number <= choices.count { return number - 1 }
            if let index = choices.firstIndex(of: answer) { return index }
        }
    }

    /// Asks a question that has the answers yes and no. True only for an explicit yes.
    ///
    /// With `list`, the answer "list" runs that, and the question is put again.
    package func confirm(_ question: String, list: (() async throws -> Void)? = nil) async throws -> Bool {
        while true {
            discardTypeAhead()
            let answer = try await ask(question + " [y/N] ").trimmed.lowercased()
            guard let list, ["l", "list"].contains(answer) else { return ["y", "yes"].contains(answer) }
            try await list()
        }
    }

    /// Drops unread input. A YubiKey that is touched while it is not blinking types a one-time password and Enter.
    private func discardTypeAhead() { tcflush(device.raw, TCIFLUSH) }

    private func readLine(after prompt: String, secret: Bool, waiter: Waiter) throws -> String {
        var saved = termios()
        guard tcgetattr(device.raw, &saved) == 0 else { throw Self.closed }
        let interrupt = withUnsafeBytes(of: saved.c_cc) { $0[Int(VINTR)] }
        var mode = saved
        mode.c_lflag |= tcflag_t(ICANON)
        mode.c_iflag |= tcflag_t(ICRNL)
        if secret {
            // Ctrl-C ends the line instead of the process, so that echo is back before the signal is sent.
            mode.c_lflag &= ~tcflag_t(ECHO | ECHONL | ISIG)
            withUnsafeMutableBytes(of: &mode.c_cc) { $0[Int(VEOL)] = interrupt }
        }
        guard tcsetattr(device.raw, TCSANOW, &mode) == 0 else { throw Self.closed }
        write(prompt.printableLine)
        let outcome = Result { try device.read(upTo: 4096, waiter: waiter) }.mapError { $0 is Errno ? Self.closed : $0 }
        let isWhole = (try? outcome.get())?.last == 0x0A
        // Half a secret must not be left for the shell to read.
        tcsetattr(device.raw, isWhole ? TCSANOW : TCSAFLUSH, &saved)
        if secret || !isWhole { write("\n") }
        let line = try outcome.get()
        if secret, line.last == interrupt {
            kill(0, SIGINT)
            throw KeywayError.cancelled
        }
        guard isWhole else { throw Self.closed }
        // Replacing bad bytes would turn different PINs into the same one.
        guard let text = String(validating: line.dropLast(), as: UTF8.self) else {
            throw KeywayError(
                .malformedInput, "what was typed is not UTF-8", remedy: "set the terminal's encoding to UTF-8")
        }
        return text
    }

    private static let closed = KeywayError(.declined, "the prompt was closed without an answer")
}

package func writeToStandardError(_ line: String) {
    let bytes = Bytes((line + "\n").utf8)
    _ = try? Errno.check { Glibc.write(STDERR_FILENO, bytes, bytes.count) }
}
