import FoundationEssentials
import KeywayBinding

private let whichDevice = "ID is a device's uuid, its credential id, or its name if no other has it."

extension Command {
    static let journeyDevices = Command(
        name: "devices", summary: "Manage the WebAuthn and bound devices in your profile on the server",
        subcommands: [listDevices, renameDevice, deleteDevice])

    private static let listDevices = Command(
        name: "list", summary: "List them: uuid, kind, name and last use", options: JourneyOption.session,
        examples: ["keyway journey devices list --server https://id.example.com/am --token-file session.json"]
    ) { invocation in
        let asOf = Date()
        let devices = try await invocation.journeyWithSession().devices()
        await BindingModule.confirm(devices, at: try Origin(url: invocation.required(JourneyOption.server)), asOf: asOf)
        let records = devices.map { device in
            var record = device.input
            record["kind"] = JSONValue(device.kind.rawValue)
            return record
        }
        try invocation.output.result(
            JSONValue(records),
            rows: devices.map {
                [$0.uuid, $0.kind.rawValue, $0.deviceName, $0.lastAccessDate?.formatted(.iso8601) ?? ""]
            })
    }

    private static let renameDevice = Command(
        name: "rename", summary: "Give a device another name", operands: ["ID", "NAME"], options: JourneyOption.session,
        details: whichDevice,
        examples: [
            "keyway journey devices rename 'New Security Key' Desk --server https://id.example.com/am --token-file "
                + "session.json"
        ]
    ) { invocation in
        guard let name = invocation.operands.last, !name.trimmed.isEmpty else {
            throw invocation.usageError("the new name is empty")
        }
        let journey = try await invocation.journeyWithSession()
        try await journey.rename(invocation.device(among: journey.devices()), to: name)
        invocation.output.event("done", "The device is renamed.")
    }

    private static let deleteDevice = Command(
        name: "delete", summary: "Remove a device from the server", operands: ["ID"],
        options: JourneyOption.session + [.yes],
        details: whichDevice + " If the device is a key bound to this machine, that key is deleted too.",
        examples: ["keyway journey devices delete Desk --server https://id.example.com/am --token-file session.json"]
    ) { invocation in
        let journey = try await invocation.journeyWithSession()
        let devices = try await journey.devices()
        let device = try invocation.device(among: devices)
        try await invocation.confirm("This removes \(device.deviceName.quoted), which can then no longer sign you in.")
        try await journey.delete(device)
        if device.kind == .binding {
            do {
                try await BindingModule.deleteKey(
                    of: device, at: Origin(url: invocation.required(JourneyOption.server)),
                    remaining: devices.filter { $0.uuid != device.uuid })
            } catch {
                throw KeywayError(error).noting([
                    "the server has deleted the device, but its key is still on this machine"
                ])
            }
        }
        invocation.output.event("done", "The device is deleted.")
    }
}

extension Invocation {
    /// The device that the first operand names.
    fileprivate func device(among devices: [RegisteredDevice]) throws -> RegisteredDevice {
        let wanted = operands.first ?? ""
        let byID = devices.filter { $0.uuid == wanted || $0.input["credentialId"]?.string == wanted }
        let matches = byID.isEmpty ? devices.filter { $0.deviceName == wanted } : byID
        guard let match = matches.first else {
            throw KeywayError(
                .noCredential, "your profile has no device \(wanted.quoted)", remedy: "see keyway journey devices list")
        }
        guard matches.count == 1 else {
            throw usageError(
                "several devices have that name; give one of \(matches.map(\.uuid.shellQuoted).joined(separator: ", "))"
            )
        }
        return match
    }
}
