import Glibc
import Keyway

extension RPCMethod {
    /// Every method of `keyway rpc`.
    static let all: [RPCMethod] = [keyMethods, ceremonyMethods, passkeyMethods, [checkMethod]].flatMap { $0 }
}

extension Command {
    static let rpc = Command(
        name: "rpc", summary: "Serve another program with JSON-RPC on standard input and output",
        details: """
            Each message is JSON-RPC 2.0 on one line of at most 4 MiB. The methods are key.new, key.attached, create, \
            get, key.control, key.serve, key.close and cancel; docs/rpc.md describes them.
            It ends, with its keys, when standard input closes. It never asks at the terminal, and it ignores \
            KEYWAY_PIN, KEYWAY_DEVICE and KEYWAY_FALLBACK.
            """,
        examples: [#"echo '{"jsonrpc": "2.0", "id": 1, "method": "key.new"}' | keyway rpc"#]
    ) { invocation in
        try invocation.output.requireOpen()
        // A key that is in a file or served holds descriptors, and the usual soft limit is only 1,024.
        var limit = rlimit()
        if getrlimit(Int32(RLIMIT_NOFILE.rawValue), &limit) == 0 {
            limit.rlim_cur = limit.rlim_max
            setrlimit(Int32(RLIMIT_NOFILE.rawValue), &limit)
        }
        do {
            try await RPCServer(invocation, methods: RPCMethod.all).run()
        } catch {
            // A signal is an ordinary way to stop a server, so it is no error to print.
            throw Signals.received.map { ExitStatus(128 + $0) } ?? error
        }
    }
}
