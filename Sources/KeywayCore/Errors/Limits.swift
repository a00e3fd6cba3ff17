/// The limits on input from outside. Input past a limit is refused at once, with an error that names the limit.
package enum Limit {
    package static let documentBytes = 1 << 20
    package static let httpBodyBytes = 4 << 20
    /// The largest size of an HTML page or a script that is searched for options.
    package static let pageBytes = 4 << 20
    /// The largest size of a metadata BLOB, or of a file of credentials to import.
    package static let bulkBytes = 64 << 20
    /// The most values in a JSON document. Two bytes of text can take a hundred in memory, so size alone is no bound.
    package static let jsonValues = 4_000_000
    package static let nesting = 64
    package static let pageNesting = 512
    /// The most sets of options in one reply, equal or not.
    package static let optionSets = 1024
    package static let credentialListLength = 1024
    package static let credentialIDBytes = 1023

    package static func tooLarge(_ what: String, limit: Int) -> KeywayError {
        let size = limit.isMultiple(of: 1 << 20) ? "\(limit >> 20) MiB" : "\(limit) bytes"
        return KeywayError(
            .limitExceeded, "\(what) is larger than the limit of \(size)", remedy: "check that it is the right one")
    }
}
