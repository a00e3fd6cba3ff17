import KeywayBinding

extension BindingAdvice: CommandLineAdvice {
    var hint: String {
        switch self {
        case .chooseUser: "name one with --account"
        case .nameMigrationServer:
            "if that one is for another server, name this one's with --server; otherwise delete one of them"
        case .replaceDamagedRecord(let id):
            "restore bindings.db from a copy, or run `keyway binding delete -- \(id.shellQuoted)` and bind again"
        case .checkApplicationID:
            "if the server refused the bound key, check that --application-id is among the node's Application IDs"
        case .tryOtherKey: "\(text); or \(BindingAdvice.checkApplicationID.hint)"
        case .allowWeakerKey(let key): "\(text); to sign with it, add --account \(key.kid.shellQuoted)"
        case .settleKeys(let kid):
            "to find out which, sign in with the bound key or run `keyway journey devices list`; or give them all up "
                + "with `keyway binding delete -- \(kid.shellQuoted)`. Then bind again"
        }
    }
}
