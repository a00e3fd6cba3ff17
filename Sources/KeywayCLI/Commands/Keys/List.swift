import Keyway
import KeywayRemote

extension Command {
    static let list = Command(
        name: "list", summary: "List the security keys that are attached",
        options: Option.managementOptions(without: .fallback, .timeout, .askpass, SecretOption.pin.option),
        needsExistingKey: true,
        details: "The first column is what --device takes. Finding no key is not an error; finding only keys that "
            + "cannot be opened is.",
        examples: ["keyway list", "keyway list --json"]
    ) { invocation in
        var keys: [(description: AuthenticatorDescription, model: String?)] = []
        let found = try await invocation.keyAccess().scan()
        var problems = found.problems
        for key in found.keys {
            var description = key.description
            do {
                let info = try await key.info()
                if info.isVirtual { description.isVirtual = true }
                keys.append((description, invocation.modelName(of: info)))
            } catch let error as KeywayError where error.code != .cancelled {
                if error.code == .keyBusy { keys.append((description, nil)) }
                if error.code != .noKey { problems.append(error) }
            }
        }
        let desks = invocation.deviceNames.compactMap {
            if case .remote(let path) = DeviceName($0) { path } else { nil }
        }
        for path in desks {
            let key = RemoteKey(path: path)
            do {
                try await key.checkDesk()
                keys.append((key.description, nil))
            } catch let error as KeywayError where error.code != .cancelled {
                if error.code == .noKey { invocation.output.warn(error.explanation) } else { problems.append(error) }
            }
        }
        if keys.isEmpty, let problem = problems.first(where: \.showsAttachedKey) { throw problem }
        for problem in problems where keys.isEmpty || !problem.meansNothingAttached {
            invocation.output.warn(problem.explanation)
        }
        if keys.isEmpty, desks.count < invocation.deviceNames.count, !invocation.output.isJSON {
            invocation.output.event("notice", "No security key is attached. `keyway doctor` looks for faults.")
        }
        let json = keys.map { key, model in
            var entry = key.json
            entry["model"] = model?.jsonValue
            return entry
        }
        try invocation.output.result(
            JSONValue(json), rows: keys.map { [$0.device, $0.name, $0.isVirtual ? "(virtual)" : "", $1 ?? ""] })
    }
}
