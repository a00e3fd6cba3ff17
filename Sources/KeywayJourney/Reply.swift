import FoundationEssentials
import KeywayHTTP

/// An answer that came from PingAM itself, and what it means if it is a refusal.
struct Reply {
    private static let addressRemedy = "check the server's address, which includes its context path, such as /am"

    let status: Int
    let body: JSONValue
    /// The server's own words, less any secret that it quotes.
    let message: String
    /// The values of its `Set-Cookie` headers, by name.
    let cookies: [String: String]
    private let realm: String

    /// Reads PingAM's JSON reply. Throws for a redirect, a web page, and anything else that is not a JSON object.
    init(_ response: HTTPResponse, realm: String, secrets: [String]) throws {
        guard let document = response.object, !(300..<400).contains(response.status) else {
            throw Self.foreign(response)
        }
        status = response.status
        body = document
        message = (document["message"]?.string ?? document["reason"]?.string ?? "").hiding(secrets)
        self.realm = realm
        let pairs = response.headers.filter { $0.name == "set-cookie" }.map {
            $0.value.prefix { $0 != ";" }.split(separator: "=", maxSplits: 1).map { String($0).trimmed }
        }
        cookies = Dictionary(pairs.filter { $0.count == 2 }.map { ($0[0], $0[1]) }) { $1 }
    }

    /// The error that the server reported. Nil if the request succeeded.
    var refusal: KeywayError? {
        guard !(200..<300).contains(status) else { return nil }
        let said = "\(message.quoted) (HTTP \(status))"
        let words = body["message"]?.string?.lowercased() ?? ""
        if body["detail"]?["errorCode"]?.lenientInt == 110 {
            return KeywayError(.journeyExpired, "the journey has expired: \(said)", remedy: "start it again")
        }
        if words.contains("suspendedauthsessionexception") {
            return KeywayError(
                .journeyExpired, "the link has expired or was already used", remedy: "start the journey again")
        }
        if status == 400 || status == 404, words.contains("realm") {
            return KeywayError(
                .unknownRealm, "the server has no realm \(realm.quoted): \(said)",
                remedy: Remedy(
                    "check the realm; Advanced Identity Cloud has alpha and bravo",
                    hint: "name the realm with --realm; Advanced Identity Cloud has alpha and bravo"))
        }
        guard status < 500 else {
            return KeywayError(.journeyServerError, "the server failed: \(said)", remedy: "its log has the cause")
        }
        let isUnknownJourney = words.contains("no configuration found") || words.contains("tree does not exist")
        return KeywayError(
            .journeyRefused, "the server refused: \(said)",
            remedy: isUnknownJourney ? "check the journey's name and its realm, both case-sensitive" : nil)
    }

    /// Whether the server said no, and so did not act. After a 5xx it may have.
    var isRefused: Bool { (400..<500).contains(status) }

    /// The error for JSON that is not `what` the protocol promises.
    static func unexpected(_ what: String) -> KeywayError {
        KeywayError(.journeyServerError, "the server's answer is not \(what)", remedy: addressRemedy)
    }

    /// The error for an answer that is not a JSON object, such as a proxy's page.
    private static func foreign(_ response: HTTPResponse) -> KeywayError {
        let status = "HTTP \(response.status)"
        if (300..<400).contains(response.status) {
            let target = response.header("Location").flatMap { try? Origin(url: $0) }.map { " to \($0)" } ?? ""
            return KeywayError(
                .journeyServerError, "the server redirected the request\(target) (\(status)), which is never followed",
                remedy: "give the address at which the server itself answers")
        }
        let first = response.body.first { $0 > 0x20 && $0 < 0x80 }
        let what = first == nil ? "nothing" : first == UInt8(ascii: "<") ? "an HTML page" : "something else"
        return KeywayError(
            .journeyServerError, "the server sent \(what) in place of PingAM's JSON (\(status))",
            remedy: response.status >= 500 ? "it may be down behind its proxy; try again later" : addressRemedy)
    }
}
