/// How a message is meant.
public struct MessageType: Sendable, Hashable {
    /// The server's number for it.
    public let rawValue: Int

    init(_ value: JSONValue?) { rawValue = value?.lenientInt ?? 0 }

    /// For the user's information.
    public static let information = Self(0)
    /// The message is a warning.
    public static let warning = Self(1)
    /// The message reports an error.
    public static let error = Self(2)
    /// JavaScript for a browser. Neither run it nor show it.
    public static let script = Self(4)
}

/// Carries a message to show to the user, or a script.
public class TextOutputCallback: Callback, @unchecked Sendable {
    /// The text, or the source of a script.
    public var message: String { outputText("message") }
    /// Whether the message is information, a warning, an error or a script.
    public var messageType: MessageType { MessageType(output("messageType")) }
    /// The codes, if this is the script that shows them after a registration. The server shows them only once.
    public var recoveryCodes: RecoveryCodes? { messageType == .script ? RecoveryCodes(script: message) : nil }
}

/// Says that the journey goes on from a link sent to the user. Do not submit the step: use
/// ``Journey/resume(_:configure:)``.
public final class SuspendedTextOutputCallback: TextOutputCallback, @unchecked Sendable {}

/// Asks the client to wait, and then to submit the step.
public final class PollingWaitCallback: Callback, @unchecked Sendable {
    /// How long to wait before submitting the step, in milliseconds.
    public var waitTime: Int { max(output("waitTime")?.lenientInt ?? 0, 0) }
    /// What is being waited for.
    public var message: String { outputText("message") }
}

/// Sends the user to another site. Go on with ``ContinueNode/next(returningTo:)``.
public final class RedirectCallback: Callback, @unchecked Sendable {
    /// The address to send the user to.
    public var redirectUrl: String { outputText("redirectUrl") }
    /// The redirect's HTTP method: `GET` or `POST`.
    public var redirectMethod: String { outputText("redirectMethod") }
    /// The form to post to ``redirectUrl``.
    public var redirectData: [String: JSONValue] { output("redirectData")?.dictionary ?? [:] }
    /// Whether the server tracks the detour with a cookie.
    public var trackingCookie: Bool { outputFlag("trackingCookie") }
}

/// Carries data for the client.
public final class MetadataCallback: Callback, @unchecked Sendable {
    /// The server's data, which may be any JSON.
    public var value: JSONValue { output("data") ?? .null }
}

/// Asks for a description of this machine.
public final class DeviceProfileCallback: Callback, @unchecked Sendable {
    /// Whether the platform is asked for.
    public var metadata: Bool { outputFlag("metadata") }
    /// Whether the location is asked for. ``collect()`` never gives it.
    public var location: Bool { outputFlag("location") }
    /// The server's text to show while the description is collected.
    public var message: String { outputText("message") }
    /// The answer: JSON, as text.
    public var value: String {
        get { inputText }
        set { inputText = newValue }
    }

    /// Answers with an identifier that is stable for this machine, user and origin, and if ``metadata`` is asked
    /// for, with the platform and the host name.
    public func collect() throws {
        let identifier = try Machine.identifier(for: requireContext().origin.description)
        let platform: JSONValue = ["platform": ["platform": "Linux", "deviceName": JSONValue(Machine.name)]]
        value =
            JSONValue.object(["identifier": identifier, "metadata": metadata ? platform : nil]).description
    }
}
