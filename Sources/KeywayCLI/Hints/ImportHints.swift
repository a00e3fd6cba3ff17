import KeywayVirtual

extension ImportAdvice: CommandLineAdvice {
    var hint: String {
        switch self {
        case .allowReplacing: "nothing was imported; add --replace, or import into another key"
        }
    }
}
