import FoundationEssentials

/// The members of `clientDataJSON` that a server checks.
struct ReceivedClientData {
    let type: String
    let challenge: String?
    let origin: String
    let topOrigin: String?
    /// Whether the ceremony ran in a frame inside another site.
    let isCrossOrigin: Bool

    init(_ json: Data) throws {
        let bytes = json.octets
        guard String(validating: bytes, as: UTF8.self) != nil else {
            throw KeywayError(.malformedResponse, "clientDataJSON is not UTF-8 text")
        }
        guard let data = try? JSONValue(parsing: bytes), let type = data["type"]?.string,
            let origin = data["origin"]?.string
        else { throw KeywayError(.malformedResponse, "clientDataJSON is not JSON with a type and an origin") }
        let top = data["topOrigin"]
        (self.type, self.origin, challenge, topOrigin) = (type, origin, data["challenge"]?.string, top?.string)
        isCrossOrigin = [data["crossOrigin"], top].contains { $0.map { $0.bool != false && !$0.isNull } ?? false }
    }

    func check(kind: ClientData.Kind) throws {
        guard !type.isIdentical(to: kind.rawValue) else { return }
        throw KeywayError(.malformedResponse, "the client data's type is \(type.quoted), not \(kind.rawValue)")
            .comparing(expected: JSONValue(kind.rawValue), actual: JSONValue(type))
    }

    func check(challenge sent: Data) throws {
        let expected = sent.base64URL
        guard challenge?.isIdentical(to: expected) != true else { return }
        let answered = challenge.flatMap { Bytes(base64: $0) }
        let remedy =
            if answered == sent.octets {
                "the bytes are the same, but the client must write them in base64url without padding"
            } else if answered.flatMap({ Bytes(base64: String(decoding: $0, as: UTF8.self)) }) == sent.octets {
                "the client signed the challenge's base64 text; it must decode that text first"
            } else {
                "give the challenge from the options that it was made for"
            }
        throw KeywayError(
            .challengeMismatch,
            "the response answers another challenge: \(challenge?.quoted ?? "none"), not \(expected.quoted)",
            remedy: remedy
        ).comparing(expected: JSONValue(expected), actual: .nullable(challenge))
    }

    func check(origins: AcceptedOrigins) throws {
        guard origins.contains(origin) else {
            throw KeywayError(
                .originMismatch, "the response's origin is \(origin.quoted), not \(origins.listed)",
                remedy: Remedy(
                    "if that origin is one of the site's own, add it to the verifier's origins",
                    hint: "if that origin is one of the site's own, name it with --origin")
            ).comparing(expected: origins.serialized.jsonValue, actual: JSONValue(origin))
        }
    }

    /// Older browsers say that there is a frame without naming the site around it, which then may be any.
    func check(topOrigins: AcceptedOrigins) throws {
        guard isCrossOrigin, topOrigin.map(topOrigins.contains) != true else { return }
        let site = topOrigin?.quoted ?? "a site that the browser did not name"
        throw KeywayError(
            .originMismatch,
            "the response was made cross-origin, in a frame whose top origin is \(site), not \(topOrigins.listed)"
        ).comparing(expected: topOrigins.serialized.jsonValue, actual: .nullable(topOrigin))
    }

    func checkIsNotCrossOrigin() throws {
        guard !isCrossOrigin else {
            throw KeywayError(
                .originMismatch,
                "the response was made cross-origin, inside another site's frame\(topOrigin.map { " (\($0.quoted))" } ?? "")",
                remedy: Remedy(
                    "if the site is meant to be embedded there, give the verifier that top origin",
                    hint: "if the site is meant to be embedded, add --allow-top-origin URL, or --allow-cross-origin"))
        }
    }
}

extension KeywayError {
    /// The same refusal, with both values for programs to read.
    func comparing(expected: JSONValue, actual: JSONValue) -> KeywayError {
        var error = self
        error.details = ["expected": expected, "actual": actual]
        return error
    }
}
