import Glibc
import KeywayJourney

private let answersFile = Option(
    "answers", "FILE", "A JSON object from a callback's prompt, or its type, to the answer")
private let deviceName = Option("device-name", "NAME", "What the server is to call a key that is registered or bound")
private let useRecoveryCode = Option("use-recovery-code", "Ask for a recovery code where one may replace the key")

extension JourneyOption {
    /// What `login` and `answer` both accept.
    static let answering =
        [answersFile, deviceName, useRecoveryCode, .account, .replace] + BindingOption.all + Option.relatedOriginOptions
        + Option.keyOptions
}

extension Invocation {
    func stepAnswerer(joiningMidway: Bool) async throws -> StepAnswerer {
        var answers = Answers()
        if let path = self[answersFile] { answers = try Answers(await Input.json(path)) }
        answers.joinsMidway = joiningMidway
        var answerer = StepAnswerer(answers: answers, terminal: Terminal(), notify: output.show)
        answerer.deviceName = self[deviceName]
        answerer.usesRecoveryCode = has(useRecoveryCode)
        try await setUpBinding(deviceName: answerer.deviceName)
        return answerer
    }
}

extension Output {
    fileprivate func show(_ notice: StepAnswerer.Notice) {
        switch notice {
        case .message(let text, let type):
            let lines = isJSON ? [text] : text.split(whereSeparator: \.isNewline).map(String.init)
            for line in lines where !line.isEmpty {
                event("message", line, ["messageType": type.rawValue])
            }
        case .recoveryCodes(let recovery):
            let device = recovery.deviceName.map { " for \($0.quoted)" } ?? ""
            forSecret(on: STDERR_FILENO).prompt(
                "recoveryCodes", "Recovery codes\(device). Keep them safe; they are shown only once:",
                ["codes": recovery.codes, "deviceName": recovery.deviceName])
            for code in recovery.codes where !isJSON { writeToStandardError("  " + code) }
        case .redirect(let url):
            prompt("message", "Open this address in a browser: \(url)", ["messageType": 0])
        case .warning(let text): warn(text)
        case .failure(let error): warn(error.explanation)
        }
    }
}
