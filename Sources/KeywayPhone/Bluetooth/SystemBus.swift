/// A connection to D-Bus's system bus, for one thread. Every wait goes through a `Waiter`, so each can be cancelled.
final class SystemBus {
    struct Signal {
        let path: String
        let member: String
        let arguments: BusValue
    }

    /// An error reply.
    struct Refusal: Error {
        let name: String
        let message: String
    }

    private enum Message {
        case signal(Signal)
        case reply(cookie: UInt64, Result<BusValue, Refusal>)
    }

    /// A service that takes longer than this to answer is stuck.
    private static let patience = Duration.seconds(10)
    private let library: SDBus
    private var bus: OpaquePointer?

    init() throws {
        library = try SDBus.shared.get()
        try SDBus.check(library.openSystem(&bus))
    }

    deinit { _ = library.close(bus) }

    /// Calls a method, and returns the reply's arguments as a list. Signals that arrive before the reply are dropped.
    @discardableResult
    func call(
        _ service: String, _ path: String, _ interface: String, _ method: String, _ arguments: BusValue...,
        waiter: Waiter
    ) throws -> BusValue {
        var (message, cookie): (SDBus.Handle, UInt64) = (nil, 0)
        try SDBus.check(library.newCall(bus, &message, service, path, interface, method))
        defer { _ = library.release(message) }
        // Do not start BlueZ on demand: on a machine with no adapter, that fails only after 25 seconds.
        try SDBus.check(library.setAutoStart(message, 0))
        for argument in arguments { try library.write(argument, to: message) }
        try SDBus.check(library.send(bus, message, &cookie))
        let silence = Refusal(name: "org.freedesktop.DBus.Error.NoReply", message: "\(service) does not answer")
        let waiter = waiter.limited(to: Self.patience)
        return try replacingTimeout(with: silence) {
            while true {
                if case .reply(cookie, let outcome) = try receive(waiter) { return try outcome.get() }
            }
        }
    }

    func subscribe(to rule: String, waiter: Waiter) throws {
        let broker = "org.freedesktop.DBus"
        try call(broker, "/org/freedesktop/DBus", broker, "AddMatch", .text("type='signal',\(rule)"), waiter: waiter)
    }

    func nextSignal(_ waiter: Waiter) throws -> Signal {
        while true {
            if case .signal(let signal) = try receive(waiter) { return signal }
        }
    }

    private func receive(_ waiter: Waiter) throws -> Message {
        while true {
            try waiter.check()
            var message: OpaquePointer?
            let progressed = try SDBus.check(library.process(bus, &message)) > 0
            if message != nil {
                defer { _ = library.release(message) }
                return try read(message)
            }
            if !progressed {
                try waiter.wait(for: SDBus.check(library.descriptor(bus)), events: SDBus.check(library.events(bus)))
            }
        }
    }

    private func read(_ message: SDBus.Handle) throws -> Message {
        func string(_ text: SDBus.Text) -> String { text.map(String.init(cString:)) ?? "" }
        let arguments = BusValue.list(try library.values(in: message))
        var cookie: UInt64 = 0
        guard library.replyCookie(message, &cookie) >= 0 else {
            let (path, member) = (string(library.path(message)), string(library.member(message)))
            return .signal(Signal(path: path, member: member, arguments: arguments))
        }
        guard let error = library.error(message) else { return .reply(cookie: cookie, .success(arguments)) }
        return .reply(cookie: cookie, .failure(Refusal(name: string(error[0]), message: string(error[1]))))
    }
}
