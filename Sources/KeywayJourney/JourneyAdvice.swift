/// The remedies that the command line words again, with its own flags and commands.
package enum JourneyAdvice: Advice {
    case nameRealm
    case nameCookie
    case checkOrigin
    case checkDevices
    case checkSession
    case resumeFromLink
    case giveAnswer
    /// There is an answer under the type, which this prompt may not take.
    case namePrompt(type: String)
    case giveUnknownCallback
    case acknowledgeSecret(button: String?)

    package var text: String {
        switch self {
        case .nameRealm: "check the realm; Advanced Identity Cloud has alpha and bravo"
        case .nameCookie: "try again, or configure the name of the session cookie"
        case .checkOrigin: "if the node has Origin domains, they must include the origin"
        case .checkDevices: "list the devices on the server before you repeat it"
        case .checkSession: "ask the server whether the session is still valid"
        case .resumeFromLink: "resume the journey with that link"
        case .giveAnswer: "give the answer beforehand, under the prompt or the type"
        case .namePrompt(let type):
            "give its answer under the prompt: the one under \(type.quoted) serves one prompt, and no one-time code"
        case .giveUnknownCallback: "use a journey without it, or give its value beforehand, under its type"
        case .acknowledgeSecret: "run the journey at a terminal"
        }
    }
}
