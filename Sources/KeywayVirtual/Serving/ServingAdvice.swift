/// Remedies for a key that cannot be served or controlled.
package enum ServingAdvice: Advice {
    case checkControlPath
    case allowUHID

    package var text: String {
        switch self {
        case .checkControlPath: "give the path of the control socket that the key's server was started with"
        case .allowUHID: "run as root, or get permission to open /dev/uhid"
        }
    }
}
