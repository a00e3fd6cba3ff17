/// The remedies that the command line words again, with its own flags and commands.
package enum BindingAdvice: Advice {
    case chooseUser
    case nameMigrationServer
    case replaceDamagedRecord(id: String)
    /// The server gives no reason for refusing a JWS, and this is the usual one.
    case checkApplicationID
    case tryOtherKey
    case allowWeakerKey(UserKey)
    /// There is no room for a further key beside `kid` and its spares.
    case settleKeys(kid: String)

    package var text: String {
        switch self {
        case .chooseUser: "choose one with a userKeySelector"
        case .nameMigrationServer:
            "if that one is for another server, name this one's server; otherwise delete one of them"
        case .replaceDamagedRecord: "restore bindings.db from a copy, or bind again"
        case .checkApplicationID:
            "if the server refused the bound key, check that the application id is among the node's Application IDs"
        case .tryOtherKey: "try again: the server may hold your other bound key, and the next sign-in uses that"
        case .allowWeakerKey(let key):
            "the server may hold your other bound key, which has weaker protection (\(key.authType.rawValue)) "
                + "and is used only if you ask"
        case .settleKeys:
            "sign in with the bound key, which shows which one the server holds, or delete the key; then bind again"
        }
    }
}
