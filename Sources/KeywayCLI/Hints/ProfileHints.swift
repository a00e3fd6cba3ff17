import KeywayVirtual

extension ProfileAdvice: CommandLineAdvice {
    var hint: String { "`keyway virtual profiles --json` shows all the members" }
}
