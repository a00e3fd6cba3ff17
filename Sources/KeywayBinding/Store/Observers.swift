import FoundationEssentials
import KeywayVault

/// A signing key that has answered a step, with the store in which to record whether the server holds it.
struct KeyInUse: Sendable {
    let store: KeyStore
    let key: UserKey
    let server: Origin
    let config: DeviceBindingConfig

    /// The id of the key's record.
    var id: String { Binding.id(for: key) }

    /// Changes the store, and then has a custom authenticator discard the keys that the change has deleted.
    func apply(_ change: @escaping @Sendable (inout [Binding]) throws -> Void) async throws {
        let unused = try await store.update { bindings in
            let before = Set(bindings.flatMap(\.keys).map(\.key.keyTag))
            try change(&bindings)
            return before.subtracting(bindings.flatMap(\.keys).map(\.key.keyTag))
        }
        for tag in unused { try? await config.deviceAuthenticator?.deleteKeys(keyTag: tag) }
    }

    /// Changes the store. A failure is only logged: the keys are on disk already, and the next sign-in learns again.
    func update(_ change: @escaping @Sendable (inout [Binding]) -> Void) async {
        do {
            try await apply(change)
        } catch {
            config.logger?.warn("could not note what became of the key \(key.kid): \(error)")
        }
    }

    /// The kids that the server lists for the key's user; nil if it does not say within five seconds.
    func listedKids(in journey: Journey?) async -> [String]? {
        guard let journey else { return nil }
        return try? await withDeadline(.now + .seconds(5)) {
            let user = try await journey.sessionInfo()
            guard user.universalId?.lowercased() == key.userId.lowercased() else { return nil }
            return try await journey.devices(.binding, of: user)?.flatMap(\.kids)
        }
    }
}

/// Learns from a journey whether the server stored a new key.
struct BindingObserver: JourneyObserver {
    let new: KeyInUse
    let possibleChange: String?

    init(_ new: KeyInUse, keepsFormerKey: Bool) {
        self.new = new
        let kept = keepsFormerKey ? "this machine keeps both it and the former one" : "this machine keeps it"
        possibleChange = "the server may have bound the new key, so \(kept)"
    }

    func willSend() async { await new.update { $0[id: new.id].noteUncertain(.sent, for: new.key.kid) } }

    func note(_ outcome: StepOutcome, isDirect: Bool) async {
        switch outcome {
        case .notSent where isDirect: await note(.unsent)
        case .unknown where isDirect, .nextStep where isDirect:
            await new.update { $0[id: new.id].noteUncertain(.unanswered, for: new.key.kid) }
        case .notSent, .unknown, .nextStep: break
        case .refused: await note(.refused)
        case .success(let journey):
            let asOf = Date()
            guard let kids = await new.listedKids(in: journey) else { return await note(.accepted) }
            if !kids.contains(new.key.kid) {
                new.config.tell("The journey succeeded, but the server does not list the new key as bound.")
            }
            await new.update { bindings in
                if !kids.contains(new.key.kid) { bindings[id: new.id].ring.note(.refused, for: new.key.kid) }
                bindings.confirm(kids, of: new.key.userId, at: new.server, asOf: asOf)
            }
        }
    }

    private func note(_ status: KeyRing.Status) async {
        await new.update { $0[id: new.id].ring.note(status, for: new.key.kid) }
    }
}

/// Learns from a journey whether the server holds the key that signed, when that is in doubt.
struct SigningObserver: JourneyObserver {
    let used: KeyInUse
    /// Whether the key is the less likely of two choices, as in ``Binding/triesSecondChoice``.
    let isSecondChoice: Bool
    private let signedAt = Date()

    private var ownID: String { Binding.id(of: used.key.userId, at: used.server) }

    func note(_ outcome: StepOutcome, isDirect: Bool) async {
        switch outcome {
        // Another step may be the server's way to refuse, so it counts as a failure until the journey succeeds.
        case .refused where isDirect, .nextStep where isDirect: await noteFailure()
        case .notSent, .unknown, .refused, .nextStep: break
        case .success(let journey):
            let asOf = Date()
            let listed = await used.listedKids(in: journey)
            await used.update { bindings in
                let kid = used.key.kid
                bindings[id: ownID].triesSecondChoice = isSecondChoice
                // Tie a migrated key to this host unless the list rules it out, or it would go on signing for any host.
                if listed?.contains(kid) != false { bindings.assignHost(used.server.host, to: used.key) }
                if let listed {
                    // Trust the server's list over the success, since a journey may succeed after refusing a signature.
                    bindings.confirm(listed, of: used.key.userId, at: used.server, asOf: asOf)
                    if used.id != ownID { bindings[id: used.id].ring.confirm(listed, asOf: asOf) }
                } else if isDirect {
                    bindings.assignOrigin(used.server, to: [kid], of: used.key.userId)
                    bindings[id: used.key.origin == nil ? ownID : used.id].ring.confirm([kid], asOf: signedAt)
                } else {
                    // A success after further steps proves nothing, but this key should sign first next time.
                    let wasAccepted = bindings[id: used.id].ring.status(of: kid) == .accepted
                    bindings[id: used.id].ring.note(wasAccepted ? .accepted : .unanswered, for: kid)
                }
                if listed == nil, used.id != ownID { bindings[id: ownID].noteNoneHeld() }
            }
        }
    }

    /// Has the next sign-in try another signing key: a spare in this origin's record that the server may well hold, or
    /// else the key of the user's other record.
    func noteFailure() async {
        await used.update { bindings in
            bindings[id: used.id].ring.noteFailedSignIn(with: used.key.kid)
            let hasSpare = bindings[id: ownID].ring.hasPromisingSpare(after: used.key.kid)
            bindings[id: ownID].triesSecondChoice = !isSecondChoice && !hasSpare
        }
    }
}

extension [Binding] {
    /// Notes that `server` lists these kids for the user, and deletes the keys that the newest of them replaced.
    mutating func confirm(_ kids: [String], of userId: String, at server: Origin, asOf: Date) {
        assignOrigin(server, to: kids, of: userId)
        let id = Binding.id(of: userId, at: server)
        guard self[id: id].ring.keys.contains(where: { kids.contains($0.kid) }) else {
            self[id: id].noteNoneHeld()
            return self[id: id].ring.ruleOutAll(asOf: asOf)
        }
        self[id: id].ring.confirm(kids, asOf: asOf)
        self[id: id].triesSecondChoice = false
    }
}

extension RegisteredDevice {
    /// The ids under which the server knows a bound device's key.
    package var kids: [String] { [uuid] + [input["key"]?["kid"]?.string].compactMap { $0 } }
}
