import KeywayJourney

private let stepOrigin = Option(
    "origin", "URL", "Where the step came from. Post the answer with the same Origin header")

extension Command {
    static let journeyAnswer = Command(
        name: "answer", summary: "Fill in one step that you fetch and post yourself", operands: ["[FILE]"],
        options: [stepOrigin] + JourneyOption.answering + [.caFile],
        details: "It contacts no server, unless --related-origins is given. When a key fails it still prints the step, "
            + "which then holds the error for the server, and exits with the key's status.",
        examples: ["keyway journey answer step.json --origin https://id.example.com --answers answers.json"]
    ) { invocation in
        let origin = try invocation.required(stepOrigin)
        var answerer = try await invocation.stepAnswerer(joiningMidway: true)
        let step = try await ContinueNode(
            json: Input.data(invocation.operands.first), origin: origin, keys: invocation.keyAccess())
        let failure = try await answerer.answer(step)
        do {
            try invocation.output.forSecret().result(step.json())
        } catch {
            await step.noteNotSent()
            throw error
        }
        if let failure { throw failure }
    }
}
