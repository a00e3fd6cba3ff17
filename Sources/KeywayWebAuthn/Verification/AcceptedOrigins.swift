/// Origins that a verifier accepts. Each matches as it was given and, if it is a web address, as a browser writes it.
struct AcceptedOrigins: Sendable {
    let serialized: [String]
    private let written: [String]

    init(_ origins: [String]) throws {
        serialized = try origins.map { try Verifier.isWebAddress($0) ? Origin(url: $0).description : $0 }
        written = origins
    }

    func contains(_ origin: String) -> Bool { (serialized + written).contains(where: origin.isIdentical) }

    var listed: String { serialized.joined(separator: " or ") }
}
