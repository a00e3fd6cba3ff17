import KeywayJourney

extension JourneyAdvice: CommandLineAdvice {
    var hint: String {
        switch self {
        case .nameRealm: "name the realm with --realm; Advanced Identity Cloud has alpha and bravo"
        case .nameCookie: "try again, or give the name of the session cookie with --cookie"
        case .checkOrigin: "\(text); --origin claims another"
        case .checkDevices: "check with `keyway journey devices list` before you repeat it"
        case .checkSession: "check with `keyway journey session`"
        case .resumeFromLink: "go on with `keyway journey login --resume FILE`, with the link in FILE"
        case .giveAnswer: "give the answer in a file with --answers, under the prompt or the type"
        case .namePrompt: "in the file of --answers, \(text)"
        case .giveUnknownCallback:
            "use a journey without it, or give its value in a file with --answers, under its type"
        case .acknowledgeSecret(nil): "run the command at a terminal"
        case .acknowledgeSecret(let button?):
            "run the command at a terminal, or go on without the secret by giving "
                + "\(JSONValue([button: true])) in a file with --answers"
        }
    }
}
