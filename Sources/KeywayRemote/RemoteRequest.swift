/// A whole ceremony, as the other host asks the desk for it.
struct RemoteRequest: Sendable {
    enum Options: Sendable {
        case register(CreationOptions)
        case assert(RequestOptions)
    }

    /// Its rp id is always filled in.
    var options: Options
    let origin: Origin
    let topOrigin: Origin?
    /// How long the other host will wait.
    let timeout: Duration
    /// Whether the other host would wait for a key to be plugged in.
    let waitsForKey: Bool
    /// The account that a sign-in must be for.
    let account: String?

    var relyingPartyID: String? {
        switch options {
        case .register(let options): options.relyingParty.id
        case .assert(let options): options.relyingPartyID
        }
    }

    var appID: String? {
        switch options {
        case .register(let options): options.extensions.appIDExclude
        case .assert(let options): options.extensions.appID
        }
    }
}

extension RemoteRequest {
    /// Reads what the other host sent, which is not trusted.
    init(_ message: JSONValue) throws {
        let root = JSONField(message)
        guard try root.required("version").int() == MessageSocket.version else {
            throw KeywayError(.remoteMismatch, "the request is in another version of the protocol")
        }
        let document = try root.required("options").object().value
        switch try root.text("ceremony") {
        case "register": options = .register(try CreationOptions(json: document.json()))
        case "assert": options = .assert(try RequestOptions(json: document.json()))
        default: throw KeywayError(.invalidInput, "the request is neither to register nor to assert")
        }
        origin = try Origin(root.text("origin"))
        topOrigin = try root["topOrigin"].map { try Origin(topLevel: $0.string()) }
        timeout = .milliseconds(min(max(try root.required("timeout").int(), 0), 86_400_000))
        waitsForKey = try root["waitsForKey"]?.bool() ?? false
        account = try root["account"]?.string()
    }

    func message() throws -> JSONValue {
        let (ceremony, json): (JSONValue, _) =
            switch options {
            case .register(let options): ("register", options.json())
            case .assert(let options): ("assert", options.json())
            }
        return .object([
            "version": MessageSocket.version, "ceremony": ceremony, "origin": origin.description,
            "topOrigin": topOrigin?.description, "timeout": Int(timeout / .milliseconds(1)), "waitsForKey": waitsForKey,
            "account": account, "options": try JSONValue(parsing: json),
        ])
    }
}
