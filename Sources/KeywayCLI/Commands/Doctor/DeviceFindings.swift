import KeywayRemote
import KeywayVirtual

extension Invocation {
    /// What `doctor` says of each device that `--device` or `KEYWAY_DEVICE` names. Nothing is sent to hardware: its
    /// state is taken from the findings about the `machine`.
    func deviceFindings(given machine: [Finding]) async throws -> [Finding] {
        guard !all(.device).isEmpty, !all(.device).contains("auto") else { return [] }
        var findings: [Finding] = []
        for name in deviceNames {
            let label = "\(name) (from \(has(.device) ? "--device" : "KEYWAY_DEVICE"))"
            do {
                findings.append(
                    Finding(.device, .ok, "\(label): \(try await state(of: name, given: machine))", at: name))
            } catch let error as KeywayError where error.code != .cancelled {
                let fix = error.hint ?? "name another device, or none to use the keys that are attached"
                findings.append(Finding(.device, .problem, "\(label): \(error.message)", fix: fix))
            }
        }
        return findings
    }

    /// A phrase for a device that can be used. Throws the reason if it cannot.
    private func state(of name: String, given machine: [Finding]) async throws -> String {
        func summary(of related: [Finding], needing isUsable: (Finding) -> Bool = { $0.showsKey }, else absence: String)
            throws -> String
        {
            if let problem = related.first(where: { $0.status == .problem }) {
                throw KeywayError(.noKey, problem.message, remedy: problem.fix)
            }
            guard let usable = related.first(where: isUsable) else { throw KeywayError(.noKey, absence) }
            return usable.message
        }
        let usb = machine.filter { [.usb, .inUse].contains($0.topic) }
        let readers = machine.filter { $0.topic == .reader }
        switch DeviceName(name) {
        case .usb: return try summary(of: usb, else: "no security key is plugged in")
        case .hidraw(let path):
            let node = usb.filter { $0.place == path }
            return try summary(of: node, else: "no security key is plugged in there")
        case .nfc: return try summary(of: readers, else: "no card is on a reader")
        case .reader(let reader):
            let named = readers.filter { $0.place?.contains(reader) == true }
            return try summary(of: named, else: "no card is on a reader of that name")
        case .virtual(nil): return "the virtual key in the data folder, which is made on first use"
        case .remote(let path):
            try await RemoteKey(path: path).checkDesk()
            return "a desk answers; run keyway doctor there to check its keys"
        case .phone:
            let bluetooth = machine.filter { $0.topic == .bluetooth }
            return try summary(of: bluetooth, needing: { $0.status == .ok }, else: "Bluetooth cannot be used")
        default: return try await probe(source(named: name))
        }
    }

    /// Asks a key in a file or behind a socket for its getInfo.
    private func probe(_ source: AuthenticatorSource) async throws -> String {
        try await withDeadline(.now + .seconds(10)) {
            guard let key = try await KeyAccess(sources: [source]).securityKeys().first else {
                throw KeywayError(.noKey, "no security key that can be examined from here is there")
            }
            let info = try await key.info()
            return "a \(info.isVirtual ? "virtual" : "security") key answers; its PIN is \(info.pinState)"
        }
    }
}
