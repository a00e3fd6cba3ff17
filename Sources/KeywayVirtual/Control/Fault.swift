extension VirtualKey {
    /// Something that goes wrong once, at the next command that it fits. Give it to ``VirtualKey/inject(_:)``.
    ///
    /// Clients open a key with getInfo and look for credentials with silent assertions. So that a fault reaches what a
    /// test means, none strikes getInfo unless ``on(_:)`` says so, and none changes a silent assertion's result.
    public struct Fault: Sendable, Equatable {
        enum Interruption: Equatable {
            case error(UInt8)
            case delay(Duration)
            case unplug
        }

        enum Effect: Equatable {
            case interruption(Interruption)
            case fullStore
            case signCount(UInt32)
            case badSignature
            case clearedFlags(AuthenticatorData.Flags)
            case backupFlags(AuthenticatorData.Flags)
        }

        let effect: Effect
        private(set) var command: String?

        /// The next command is refused with this CTAP status, such as 0x2F for a time-out. U2F answers 6F00.
        public static func error(_ status: UInt8) -> Self { Self(effect: .interruption(.error(status))) }

        /// The next command takes this much longer, up to a day. It can be cancelled meanwhile.
        public static func delay(_ duration: Duration) -> Self {
            Self(effect: .interruption(.delay(min(max(duration, .zero), .seconds(86400)))))
        }

        /// The key is pulled out after it has received the next command, and stays out until ``VirtualKey/plug()``.
        public static let unplug = Self(effect: .interruption(.unplug))
        /// The next discoverable credential finds no room.
        public static let fullStore = Self(effect: .fullStore)
        /// The next assertion has a signature counter of zero.
        public static let zeroCounter = Self(effect: .signCount(0))
        /// The next assertion has the counter that a credential starts with, as a clone's might.
        public static let rewoundCounter = Self(effect: .signCount(1))
        /// The next assertion has this signature counter. The stored one goes on as before.
        public static func counter(_ value: UInt32) -> Self { Self(effect: .signCount(value)) }
        /// The next assertion's signature is well formed, and wrong. On `makeCredential`, the attestation's is.
        public static let badSignature = Self(effect: .badSignature)
        /// The next registration or assertion is signed without the user-present flag.
        public static let noPresence = Self(effect: .clearedFlags(.userPresent))
        /// The next registration or assertion is signed without the user-verified flag.
        public static let noVerification = Self(effect: .clearedFlags(.userVerified))

        /// The next registration or assertion has these backup flags. A credential made with them keeps them.
        public static func backupFlags(eligible: Bool, backedUp: Bool) -> Self {
            Self(effect: .backupFlags(.backup(eligible: eligible, backedUp: backedUp)))
        }

        /// Returns this fault, aimed at the next command that has this ``VirtualKey/LogEntry/command`` name.
        public func on(_ command: String) -> Self { Self(effect: effect, command: command) }

        /// The words that inject it, for the log and the trace.
        var name: String {
            switch effect {
            case .interruption(.error(let status)): "error 0x\([status].hex)"
            case .interruption(.delay(let duration)): "delay \(duration / .seconds(1))"
            case .signCount(let count) where count > 1: "counter \(count)"
            default: Self.named.first { $0.value.effect == effect }?.key ?? ""
            }
        }

        /// The faults that take no number.
        static let named: KeyValuePairs<String, Self> = [
            "unplug": .unplug, "full-store": .fullStore, "zero-counter": .zeroCounter,
            "rewound-counter": .rewoundCounter, "bad-signature": .badSignature, "no-presence": .noPresence,
            "no-verification": .noVerification, "backup-flags none": .backupFlags(eligible: false, backedUp: false),
            "backup-flags eligible": .backupFlags(eligible: true, backedUp: false),
            "backup-flags backed-up": .backupFlags(eligible: true, backedUp: true),
            "backup-flags invalid": .backupFlags(eligible: false, backedUp: true),
        ]
    }
}

/// What faults make wrong in one registration or assertion.
struct Flaws {
    var signCount: UInt32?
    var hasBadSignature = false
    var clearedFlags: AuthenticatorData.Flags = []
    var backupFlags: AuthenticatorData.Flags?

    /// The flags to sign, given those that the ceremony has earned.
    func flags(_ earned: AuthenticatorData.Flags, of credential: Credential) -> AuthenticatorData.Flags {
        earned.union(backupFlags ?? credential.backupFlags).subtracting(clearedFlags)
    }

    /// The bytes to sign in place of `message`. For a bad signature they differ from it.
    func signedBytes(for message: Bytes) -> Bytes { hasBadSignature ? message + [0] : message }
}

extension Controls {
    /// Removes and returns the first error, delay or unplugging that is due to strike `command`.
    func takeInterruption(of command: String, isSilent: () -> Bool) -> VirtualKey.Fault.Interruption? {
        let isOpening = command == CTAPCommand.getInfo.name || command == U2FCommand.version.name
        return takeFault { fault in
            guard case .interruption(let interruption) = fault.effect else { return nil }
            // A client ignores an error in answer to a silent assertion, so keep the fault for a later command.
            if case .error = interruption, isSilent() { return nil }
            return fault.command == command || fault.command == nil && !isOpening ? interruption : nil
        }
    }

    func takeFullStore() -> Bool { takeFault { $0.effect == .fullStore ? true : nil } ?? false }

    /// Takes at most one fault of each kind, so that the same fault injected twice strikes two ceremonies.
    func takeFlaws(of command: String, isAssertion: Bool) -> Flaws {
        var flaws = Flaws()
        func absorb(_ fault: VirtualKey.Fault) -> Bool {
            guard fault.command ?? command == command else { return false }
            let fitsSignature = isAssertion || fault.command != nil
            switch fault.effect {
            case .signCount(let count) where fitsSignature && flaws.signCount == nil: flaws.signCount = count
            case .badSignature where fitsSignature && !flaws.hasBadSignature: flaws.hasBadSignature = true
            case .clearedFlags(let flags) where !flaws.clearedFlags.contains(flags): flaws.clearedFlags.insert(flags)
            case .backupFlags(let flags) where flaws.backupFlags == nil: flaws.backupFlags = flags
            default: return false
            }
            return true
        }
        inspect { state in
            for fault in exchange(&state.faults, with: []) {
                if absorb(fault) { state.struck.append(fault.name) } else { state.faults.append(fault) }
            }
        }
        return flaws
    }

    private func takeFault<Value>(_ match: (VirtualKey.Fault) -> Value?) -> Value? {
        inspect { state in
            guard let index = state.faults.firstIndex(where: { match($0) != nil }) else { return nil }
            state.struck.append(state.faults[index].name)
            return match(state.faults.remove(at: index))
        }
    }
}
