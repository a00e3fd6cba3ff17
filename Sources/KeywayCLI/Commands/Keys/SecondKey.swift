import Keyway

extension SecretOption {
    static let secondPIN = SecretOption("second-pin-file", variable: "KEYWAY_SECOND_PIN", "the second key's PIN")
}

/// The other key of a command that uses two, one after the other. It never gets the PIN that was given for the first.
struct SecondKey: Sendable {
    private let keys: KeyAccess
    private let isNamed: Bool
    /// Whether the first key may be at the second's name too: it is the only one given, or means any attached key.
    private let mayBeFirst: Bool
    private let output: Output

    /// The key at `device`. With nil, the user is asked for it in its turn, wherever the first was looked for.
    ///
    /// Make it before the first key is used, since it reads the PIN file and refuses what cannot work.
    init(_ invocation: Invocation, device: String?, orElse remedy: String) async throws {
        let names = device.map { [$0] } ?? invocation.deviceNames
        keys = try await invocation.keyAccess(devices: names, pin: .secondPIN)
        (isNamed, output) = (device != nil, invocation.output)
        mayBeFirst = names == invocation.deviceNames || names == ["usb"] || names == ["auto"]
        let isFixed = names.count == 1 && names.allSatisfy(\.namesVirtualKey)
        guard isNamed || !isFixed && (keys.interaction.isInteractive || keys.timeout != nil) else {
            let reason = isFixed ? "only one is named" : "there is no terminal on which to ask for them in turn"
            throw KeywayError(.usage, "this takes two keys, and \(reason)", remedy: remedy)
        }
    }

    /// `first`, less the key that was named as the second, which would otherwise be tried with the first one's PIN.
    func leftOut(of first: KeyAccess) async -> KeyAccess {
        func devices(_ keys: KeyAccess) async -> Set<String> {
            Set(((try? await keys.securityKeys()) ?? []).map(\.description.device))
        }
        guard isNamed, case let named = await devices(keys) else { return first }
        if mayBeFirst, await devices(first).isSubset(of: named) { return first }
        var first = first
        first.sources = first.sources.map { $0.keeping { !named.contains($0.description.device) } }
        return first
    }

    /// Runs `body` with access to the second key.
    ///
    /// When the keys take turns, `first` is passed over for as long as it stays attached, so one port is enough. Keys
    /// have no identity that can be read, so the caller must notice if the first comes back, or has two names.
    func use<Value>(after first: AuthenticatorDescription, _ body: (KeyAccess) async throws -> Value) async throws
        -> Value
    {
        var keys = keys
        if !isNamed {
            let insertion = try? await keys.securityKeys().first { $0.description.device == first.device }?.insertion
            keys.sources = keys.sources.map {
                $0.keeping { $0.description.device != first.device || $0.insertion != insertion }
            }
            output.prompt("secondKey", "Now the second key. You may unplug the first.")
        }
        do {
            return try await body(keys)
        } catch let error as KeywayError where error.code == .noKey && !isNamed {
            throw error.reworded("no second key came in time", remedy: Remedy("try again, with both keys at hand"))
        } catch let error as KeywayError where error.hint?.contains("--pin-file FILE or KEYWAY_PIN") == true {
            throw error.reworded(
                error.message, remedy: Remedy("give it with --second-pin-file FILE or KEYWAY_SECOND_PIN"))
        }
    }
}
