/// A place where authenticators arrive and leave: ``usb``, ``nfc``, ``socket(path:)``, and those that the
/// KeywayVirtual and KeywayPhone modules add.
public struct AuthenticatorSource: Sendable {
    /// False for a phone, which is offered and not found.
    package let isAttached: Bool
    /// What is there now. An error with the code `noKey` or `smartCardServiceUnavailable` says that nothing is there.
    /// Any other says that a device is there and cannot be used, so the fallback does not serve.
    package let scan: @Sendable () async throws -> [any Authenticator]
    /// Yields once it is listening, and then whenever a new scan may differ.
    package let changes: @Sendable () -> AsyncStream<Void>
    /// What to say when nothing is there, if more can be said than that.
    package var absence: KeywayError?
    /// Takes this source's place when it is one of several, if it should then disturb less.
    var besideOthers: (@Sendable () -> AuthenticatorSource)?

    package init(
        isAttached: Bool = true, scan: @escaping @Sendable () async throws -> [any Authenticator],
        changes: @escaping @Sendable () -> AsyncStream<Void> = { AsyncStream { $0.finish() } }
    ) {
        self.isAttached = isAttached
        self.scan = scan
        self.changes = changes
    }
}

extension AsyncStream where Element == Void {
    /// Ticks from a thread that runs `watch` until nobody listens. `watch` blocks on its waiter between ticks.
    package static func watching(_ watch: @escaping @Sendable (Waiter, _ tick: () -> Void) throws -> Void) -> Self {
        AsyncStream(bufferingPolicy: .bufferingNewest(1)) { stream in
            guard let stop = try? Wakeup(), let thread = try? WorkerThread() else { return stream.finish() }
            stream.onTermination = { _ in stop.raise() }
            thread.submit {
                try? watch(Waiter(stop: stop)) { stream.yield() }
                stream.finish()
            }
        }
    }

    /// For what gives no notice of a change.
    package static func polling(every interval: Duration) -> Self {
        watching { waiter, tick in
            while true {
                tick()
                try waiter.pause(interval)
            }
        }
    }
}
