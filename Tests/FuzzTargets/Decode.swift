import FoundationEssentials
import KeywayVirtual

extension FuzzTarget {
    /// What `keyway decode` reads. The input is tried as it is, as a base64 value, and as each part of a response.
    static let decode = FuzzTarget(
        name: "decode",
        seeds: {
            let options = #"{"data":"{\"publicKey\":{\"challenge\":\"AQ\",\"user_verification\":\"Required\"}}"}"#
            return try FuzzTarget.responses.seeds() + [Bytes(options.utf8)]
        },
        check: { input in
            let responses = ["attestationObject", "authenticatorData"].map { member in
                var response: JSONValue = ["clientDataJSON": .base64URL("{}".utf8)]
                response[member] = .base64URL(input)
                return JSONValue.object(["response": response]).encoded
            }
            return try ([input, Bytes(input.base64URL.utf8)] + responses).map(isExplained).contains(true)
        })
}

private func isExplained(_ input: Bytes) throws -> Bool {
    let explanation = try unlessRefused { try Explanation(decoding: input, name: "the input") { _, _ in nil } }
    guard let explanation else { return false }
    try require(explanation.json["kind"]?.string != nil, "an explanation has a kind")
    try require(explanation.rows.first?.label == "kind", "an explanation starts with its kind")
    try require(explanation.json.description.printableJSON.isPrintable, "its JSON holds no control character")
    return true
}
