extension Ceremony {
    func tell(_ notice: Selection.Notice) {
        switch notice {
        case .insertKey:
            mentionPasskey()
            notify(.insert, "Plug in or tap your security key\(forSite).")
        case .holdCard: notify(.insert, "The key was lifted too soon. Tap it again, and hold it on the reader.")
        case .tapAgain: notify(.insert, "Lift the key off the reader, and tap it again\(forSite).")
        case .usingFallback: notify(.fallback, InteractionEvent.fallbackMessage())
        case .cannotSearch(let card) where card.fact == .noFIDOApplet:
            notify("A card cannot be used: \(card.message)", remedy: card.fullRemedy)
        case .cannotSearch(let problem): notify(.notice, "Some keys cannot be found: \(problem.message).")
        case .phoneUnusable(let error): notify("The phone cannot be used: \(error.message)", remedy: error.fullRemedy)
        case .useAnotherKey(let error): notify(.notice, "Use another key: \(error.message).")
        }
    }
}

extension InteractionEvent {
    /// The message of a `fallback` event, with the fallback's name if that is known.
    package static func fallbackMessage(naming name: String? = nil) -> String {
        "No security key is attached, so the fallback is used\(name.map { " (\($0))" } ?? "")."
    }
}

extension KeywayError {
    static let notTappedAgain = KeywayError(
        .timedOut, "the key on the reader was not tapped again in time", remedy: "lift it off the reader and tap it")

    /// If this advises giving one key its PIN to reveal the credential, extends that to every key that failed so.
    func namingAllHidingKeys(among failures: [KeywayError]) -> KeywayError {
        guard case .mayHideCredential = fact else { return self }
        let devices = failures.compactMap { if case .mayHideCredential(let device) = $0.fact { device } else { nil } }
        return devices.count > 1 ? reworded(message, remedy: .revealWithPIN(devices)) : self
    }

    /// The error for a ceremony that found no key, with what each source has to add.
    static func noKey(among sources: [AuthenticatorSource], problems: [Int: KeywayError], isLate: Bool) -> KeywayError {
        if let card = problems.values.first(where: { $0.fact == .noFIDOApplet }) { return card }
        if case let absences = sources.compactMap(\.absence), absences.count == sources.count,
            let first = absences.first
        {
            return first.reworded(absences.map(\.message).joined(separator: "; "))
        }
        let notes = sources.indices.compactMap { problems[$0] ?? sources[$0].absence }.map { "; \($0.message)" }
            .joined()
        return KeywayError(
            .noKey, "no security key is attached\(isLate ? ", and none came in time" : "")",
            remedy: Remedy(
                "plug one in" + notes,
                hint: "plug one in (`keyway doctor` looks for faults), or test with --device virtual" + notes))
    }
}
