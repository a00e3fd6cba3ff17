import KeywayVault

/// The server's words for why the key is wanted.
public struct Prompt: Sendable, Equatable {
    /// The prompt's heading.
    public var title: String
    /// The line under the prompt's heading.
    public var subtitle: String
    /// The details, such as the transaction that is being signed.
    public var description: String

    /// A prompt with the given texts.
    public init(title: String, subtitle: String, description: String) {
        self.title = title
        self.subtitle = subtitle
        self.description = description
    }

    var line: String { [title, subtitle, description].filter { !$0.isEmpty }.joined(separator: " - ") }
}

extension InteractionEvent.Kind {
    /// A bound key is about to be sealed or released. The message is the server's ``Prompt``, or a note on which key
    /// is used.
    public static let binding = Self("binding")
}

/// Asks the user for the PIN of a bound key: a new one when binding, and that one again when signing.
@MainActor
public protocol PinCollector {
    /// Called again after a wrong PIN. Give nil to cancel.
    func collectPin(prompt: Prompt, completion: @escaping @Sendable (String?) -> Void)
}

/// Asks for the PIN of a bound key on the terminal.
public nonisolated struct DefaultPinCollector: PinCollector, Sendable {
    /// Makes a collector. The terminal is opened when it is needed.
    public init() {}

    /// Reads a PIN without echo; gives nil if there is no terminal.
    public func collectPin(prompt: Prompt, completion: @escaping @Sendable (String?) -> Void) {
        Task { completion(try? await Terminal()?.ask("\(prompt.title) PIN: ".printableLine, secret: true)) }
    }
}

/// Lets the user choose among several users' keys, when the server has not said whose is wanted.
public protocol UserKeySelector {
    /// One of `userKeys`, or nil to cancel.
    func selectKey(userKeys: [UserKey], prompt: Prompt) async -> UserKey?
}

/// Lists the users on the terminal.
public struct DefaultUserKeySelector: UserKeySelector, Sendable {
    /// Makes a selector. The terminal is opened when it is needed.
    public init() {}

    /// Asks which user is to sign; gives nil if there is no terminal.
    public func selectKey(userKeys: [UserKey], prompt: Prompt) async -> UserKey? { try? await choose(from: userKeys) }

    func choose(from keys: [UserKey]) async throws -> UserKey? {
        guard !keys.isEmpty else { return nil }
        guard let terminal = Terminal() else { throw keys.choiceNeeded }
        return keys[try await terminal.choose("Users bound to this machine:", from: keys.labels)]
    }
}

extension [UserKey] {
    /// The keys that have this user name, user id or key id.
    package func named(_ name: String) -> [UserKey] { filter { [$0.username, $0.userId, $0.kid].contains(name) } }

    /// The user's name, with the key's id where two would read the same.
    package var labels: [String] {
        map { key in count { $0.label == key.label } == 1 ? key.label : "\(key.label) (\(key.kid))" }
    }

    var choiceNeeded: KeywayError {
        KeywayError(
            .accountChoiceNeeded, "several users are bound to this machine: \(labels.joined(separator: ", "))",
            remedy: Remedy("choose one with a userKeySelector", hint: "name one with --account"))
    }
}
