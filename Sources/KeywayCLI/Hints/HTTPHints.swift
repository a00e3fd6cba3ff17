import KeywayHTTP

extension HTTPAdvice: CommandLineAdvice {
    var hint: String { "check the address; if the server has a private CA, name its certificate with --ca-file" }
}
