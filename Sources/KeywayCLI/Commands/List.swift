import Keyway

extension Command {
    static let list = Command(
        name: "list", summary: "List the security keys that are attached", options: Option.keyOptions,
        details: "The first column is what --device takes. Finding no key is not an error; finding only keys that "
            + "cannot be opened is.",
        examples: ["keyway list", "keyway list --json"]
    ) { invocation in
        var (keys, problems): ([AuthenticatorDescription], [KeywayError]) = ([], [])
        for key in try await invocation.keyAccess().securityKeys() {
            var description = key.description
            do {
                if try await key.info().isVirtual { description.isVirtual = true }
                keys.append(description)
            } catch let error as KeywayError where error.code != .cancelled {
                if error.code == .keyBusy { keys.append(description) }
                if error.code != .noKey { problems.append(error) }
            }
        }
        if keys.isEmpty, let problem = problems.first { throw problem }
        for problem in problems { invocation.output.warn(problem.description) }
        if keys.isEmpty, !invocation.output.isJSON {
            invocation.output.event("notice", "No security key is attached. `keyway doctor` looks for faults.")
        }
        try invocation.output.result(
            JSONValue(keys.map(\.json)), rows: keys.map { [$0.device, $0.name, $0.isVirtual ? "(virtual)" : ""] })
    }
}
