import KeywayVirtual

/// One call of the page script, with the addresses that the driver knows for its frame.
struct PageRequest: Sendable {
    enum Method: Sendable {
        case create(CreationOptions)
        case get(RequestOptions)
        /// `get` with conditional mediation.
        case autofill(RequestOptions)
        case signal(Signal)
        case isPlatformKey
    }

    let method: Method
    /// What the page says its origin is. That can get a request refused, and never decides the origin.
    private let claimedOrigin: String?
    /// The URL of the calling frame, then of each frame around it.
    private let frames: [String]

    init(_ text: String, frames: [String]) throws {
        let request = JSONField(try JSONValue(parsing: Bytes(text.utf8), name: "the page's request"))
        self.frames = frames
        claimedOrigin = request["origin"]?.value.string
        switch try request.required("method").string() {
        case "create":
            var options = try CreationOptions(request.required("options").value)
            options.isConditional = request["mediation"]?.value == "conditional"
            method = .create(options)
        case "signal": method = .signal(try Signal(request.value))
        case "get": method = .get(try RequestOptions(request.required("options").value))
        case "autofill": method = .autofill(try RequestOptions(request.required("options").value))
        case "isPlatformKey": method = .isPlatformKey
        case let other:
            throw KeywayError(
                .invalidInput, "the page script's method \(other.quoted) is unknown",
                remedy: "print the adapter again with this version of keyway")
        }
    }

    private var relyingPartyID: String? {
        switch method {
        case .create(let options): options.relyingParty.id
        case .get(let options), .autofill(let options): options.relyingPartyID
        case .signal(let signal): signal.relyingPartyID
        case .isPlatformKey: nil
        }
    }

    /// The calling frame's origin, and the top frame's if any frame around it has another origin. Throws unless the
    /// frame may use the rp id.
    func origins() throws -> (own: Origin, top: Origin?) {
        // about:blank and about:srcdoc take the origin of the frame around them, and a blob: URL holds its maker's.
        let urls = frames.filter { !$0.isEmpty && !$0.hasPrefix("about:") }.map { String($0.trimmingPrefix("blob:")) }
        let chain = try urls.map(Origin.init(url:))
        guard let own = chain.first, own.description == claimedOrigin else {
            throw KeywayError(
                .originRefused,
                "the page gave its origin as \((claimedOrigin ?? "").quoted), but the driver has its frame at "
                    + (chain.first?.description ?? "no web address"))
        }
        // The command line forgives capitals and Unicode in an rp id. A browser does not.
        if let claimed = relyingPartyID, case let id = try own.relyingPartyID(for: claimed), id != claimed {
            throw KeywayError(.originRefused, "a browser takes the rp id \(claimed.quoted) only as \(id.quoted)")
        }
        return (own, chain.allSatisfy { $0 == own } ? nil : chain.last)
    }
}
