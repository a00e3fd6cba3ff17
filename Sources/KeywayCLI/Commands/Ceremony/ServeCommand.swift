import KeywayRemote

let remoteCommands: [Command] = [.serveToHost]

private let socket = Option("socket", "PATH", "Where to listen. Only you can use the socket")
private let servedID = Option("rp", "ID", "An rp id to serve; it must match exactly", isRepeatable: true)
private let allowSecrets = Option("allow-secrets", "Let the results of prf and largeBlob cross to the other host")
private let longestWait = Option("timeout", "SECONDS", "The longest that one request may take; 300 by default")
private let deskOptions =
    Option.keyOptions.filter { ![Option.fallback.name, longestWait.name].contains($0.name) }
    + Option.relatedOriginOptions + [.caFile]

extension Command {
    fileprivate static let serveToHost = Command(
        name: "serve", summary: "Let an SSH session or a container use this machine's keys",
        options: [socket, servedID, allowSecrets, .replace, .account, longestWait] + deskOptions,
        details: """
            It prints `ready`, and serves until it is interrupted. Forward the socket with `ssh -R`, or mount its \
            folder, and give the other host --device remote:PATH.
            That host can only register and sign in, only for the listed rp ids, and each time only with a touch. PINs \
            and accounts are asked for here. The fallback is never used.
            """,
        examples: ["keyway serve --socket ~/key.sock --rp example.com"]
    ) { invocation in
        let path = try invocation.required(socket)
        _ = try invocation.required(servedID)
        for case .remote in invocation.deviceNames.compactMap(DeviceName.init) {
            throw invocation.usageError("a remote key cannot be served again; forward its socket instead")
        }
        let server = try RemoteKeyServer(
            socket: path, relyingPartyIDs: invocation.all(servedID), keys: await invocation.keyAccess(),
            allowsSecrets: invocation.has(allowSecrets))
        try invocation.output.result(["ready": true], lines: ["ready"])
        // A signal ends this, and is the ordinary way to stop a server.
        try await server.run()
    }
}
