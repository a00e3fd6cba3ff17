import KeywayRemote

extension RemoteAdvice: CommandLineAdvice {
    var hint: String {
        switch self {
        case .serveOnDesk(let path):
            "on the desk, run `keyway serve --socket key.sock --rp ID`, and connect with ssh -R "
                + "\(path.shellQuoted):\"$PWD\"/key.sock"
        case .listRelyingParty(let id):
            "check --origin, and that `keyway serve` on the desk has --rp \(id.shellQuoted); the desk shows the cause"
        case .allowSecrets: "the desk shows what is lacking; largeBlob needs `keyway serve --allow-secrets` there"
        case .chooseAccountOnDesk: "run `keyway serve` on a terminal, or give it --account"
        }
    }
}
