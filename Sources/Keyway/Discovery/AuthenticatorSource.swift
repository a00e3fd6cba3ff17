/// A place where authenticators arrive and leave: ``usb``, ``nfc``, ``socket(path:)``, and those that the
/// KeywayVirtual and KeywayPhone modules add.
public struct AuthenticatorSource: Sendable {
    /// Whether what it lists is known to be there. False for a phone: its source always lists one, whether or not the
    /// user has one at hand.
    package let isAttached: Bool
    /// What is there now. An error with the code `noKey` or `smartCardServiceUnavailable` says that nothing is there.
    /// Any other says that a device is there and cannot be used, so the fallback does not serve.
    package let scan: @Sendable () async throws -> [any Authenticator]
    /// Yields once it is listening, and then whenever a new scan may differ.
    package let changes: @Sendable () -> AsyncStream<Void>
    /// The error for when nothing is there, if the source can be more exact than "no security key is attached".
    package var absence: KeywayError?
    /// The source that takes this one's place in a search of several, if it should then disturb less.
    var besideOthers: (@Sendable () -> AuthenticatorSource)?

    package init(
        isAttached: Bool = true, scan: @escaping @Sendable () async throws -> [any Authenticator],
        changes: @escaping @Sendable () -> AsyncStream<Void> = { AsyncStream { $0.finish() } }
    ) {
        self.isAttached = isAttached
        self.scan = scan
        self.changes = changes
    }

    /// The same source, with only the authenticators that pass `test`.
    package func keeping(_ test: @escaping @Sendable (any Authenticator) -> Bool) -> Self {
        var source = Self(isAttached: isAttached, scan: { try await scan().filter(test) }, changes: changes)
        source.absence = absence
        source.besideOthers = besideOthers.map { other in { @Sendable in other().keeping(test) } }
        return source
    }
}

extension AsyncStream where Element == Void {
    /// A stream that yields whenever `watch` calls `tick`. `watch` runs on a thread of its own, and must block only on
    /// its waiter, which throws once the stream has no listener.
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

    /// A stream that yields at each interval, for a source that gives no notice of a change.
    package static func polling(every interval: Duration) -> Self {
        watching { waiter, tick in
            while true {
                tick()
                try waiter.pause(interval)
            }
        }
    }
}
