/// A process-wide log of what Keyway reads, finds and sends, for `keyway --verbose`. It is off until a sink is set.
///
/// A line must never hold a PIN, a password, a token or a prf secret, nor an HTTP query, header or body.
package enum Trace {
    private static let sink = Locked<(@Sendable (String) -> Void)?>(nil)

    /// Sends every later line to `sink`, on whichever thread logs it.
    package static func start(_ sink: @escaping @Sendable (String) -> Void) { self.sink.withLock { $0 = sink } }

    /// Logs one line, without its control characters. `line` is evaluated only while tracing is on.
    package static func log(_ line: @autoclosure () -> String) { sink.value?(line().printable) }
}
