import KeywayVirtual

/// The methods that open, control and close keys.
let keyMethods = [
    RPCMethod(name: "key.new", params: ["profile", "pin", "seed", "file"]) { call in
        let seed = try call.optional("seed", "a string or a whole number") { $0.string ?? $0.int.map(String.init) }
        let (pin, profile, file) = (try call.string("pin"), call["profile"], try call.path("file"))
        @Sendable func open(_ key: VirtualKey) throws -> JSONValue {
            // A key in memory that could not be set up, as with too short a PIN, says so only when it is used.
            _ = try key.isNew
            return call.server.keys.add(OpenKey(key, pin: key.profile.takesPIN ? pin : nil))
        }
        let profileFile = try profile?.string.map(NewKey.namesFile) == true ? call.path("profile") : nil
        let given = try profile.flatMap { profile in
            try profileFile != nil ? nil : profile.string.map(VirtualKey.Profile.init(named:)) ?? .init(profile)
        }
        if file == nil, profileFile == nil {
            return .now(try open(NewKey(profile: given, pin: pin, seed: seed).inMemory()))
        }
        return .later {
            let profile = if let profileFile { try VirtualKey.Profile(await Input.json(profileFile)) } else { given }
            return try open(await NewKey(profile: profile, pin: pin, seed: seed).make(in: file))
        }
    },
    RPCMethod(name: "key.attached", params: ["device", "virtualOnly"]) { call in
        let (device, virtualOnly, server) = (try call.path("device"), try call.flag("virtualOnly"), call.server)
        return .later {
            server.keys.add(try await OpenKey(device: device, virtualOnly: virtualOnly, for: server.invocation))
        }
    },
    // It takes no turn, since it may be what a waiting call is waiting for.
    RPCMethod(name: "key.control", params: ["key", "words"]) { call in
        let (open, key) = try call.ownKey()
        _ = try call.required("words") { call[$0] }
        let words = try call.list("words", of: "strings and numbers") { $0.double == nil ? $0.string : $0.description }
        let action = try ControlAction(words)
        // These two read the key's file, which another process may have locked.
        if ["list", "export"].contains(words.first) {
            return .later { try await WorkerThread.run { try action.perform(key, $0) } }
        }
        return .now(try open.served.value?.server.perform(action) ?? action.perform(key, Waiter()))
    },
    RPCMethod(name: "key.serve", params: ["key"]) { call in
        let (open, key) = try call.ownKey()
        let folder = try open.served.withLock { served in
            if let served { return served.folder }
            let (folder, output) = (try SocketFolder(), call.server.invocation.output)
            do {
                let ports = VirtualKeyServer.Ports(socket: folder.socket, control: folder.control)
                served = (folder, try VirtualKeyServer(key, ports: ports) { output.warn($0.description) })
            } catch {
                folder.remove()
                throw error
            }
            return folder
        }
        // Keyway takes an empty variable as unset.
        return .now(["env": JSONValue(folder.variables(pin: open.pin).mapValues { JSONValue($0 ?? "") })])
    },
    RPCMethod(name: "key.close", params: ["key"]) { call in
        _ = try call.key()
        let calls = call.server.calls(on: try call.handle())
        for task in calls { task.cancel() }
        call.server.keys.close(try call.handle())
        if calls.isEmpty { return .now(.null) }
        return .later {
            for task in calls { await task.value }
            return .null
        }
    },
    RPCMethod(name: "cancel", params: ["id"]) { call in
        call.server.cancel(id: try call.required("id") { call[$0] })
        return .now(.null)
    },
]

extension RPCCall {
    fileprivate func handle() throws -> Int { try required("key") { try optional($0, "a key's handle", \.int) } }

    func key() throws -> OpenKey { try server.keys.key(handle()) }

    fileprivate func ownKey() throws -> (OpenKey, VirtualKey) {
        let key = try key()
        guard let own = key.own else {
            throw KeywayError(.usage, "an attached key cannot be controlled or served", remedy: "make a virtual key")
        }
        return (key, own)
    }

    /// A parameter that the system will take as a C string, and that must not mean standard input.
    fileprivate func path(_ name: String) throws -> String? {
        try optional(name, "a name or a path") { value in
            value.string.flatMap { ["", "-", "/dev/stdin"].contains($0) || $0.utf8.contains(0) ? nil : $0 }
        }
    }
}
