import KeywayStorage

extension StorageAdvice: CommandLineAdvice {
    var hint: String { "set KEYWAY_HOME to a folder that you may write to" }
}
