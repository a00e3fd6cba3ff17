import FoundationEssentials
import KeywayVirtual

extension Option {
    static let ceremonyOrigin = Option(
        "origin", "URL", "Where the options came from, such as https://example.com, or the page's whole address",
        environment: "KEYWAY_ORIGIN")
    static let topOrigin = Option(
        "top-origin", "URL", "Act as a frame inside this other site: the client data gets crossOrigin and topOrigin")
    static let quickSite = Option(
        "rp", "ID", "Read no options, and make some for this rp id. The origin is then https://ID")
    static let quickChallenge = Option("challenge", "BASE64", "With --rp: the challenge, instead of a random one")
    static let quickExtensions = Option(
        "extensions", "JSON", #"With --rp: extension inputs as a server writes them, such as {"prf": {}}"#)
    static let pick = Option("pick", "N", "Which set of options to take if the input has several, counted from 1")
    static let challengeIsText = Option(
        "challenge-is-text", "The server means the challenge's own text, and not the bytes that it decodes to")
    /// What every command that reads a server's options accepts.
    static let findingOptions = [pick, challengeIsText]
    static let verification = Option(
        "verification", "LEVEL",
        "Whether a PIN or a fingerprint is wanted. It raises the level in a server's options, and never lowers it; with "
            + "--rp it is preferred by default",
        choices: Requirement.allCases.map(\.rawValue))
    static let unchecked = Option(
        "unchecked", "For testing a server, with a virtual key only: skip the origin rules and the checks of the result"
    )

    /// What `register` and `assert` accept, around their own options.
    static func ceremonyOptions(_ own: [Option]) -> [Option] {
        let (leading, trailing) = ([ceremonyOrigin, topOrigin, verification, quickSite], [secrets, unchecked, caFile])
        return leading + own + findingOptions + outputOptions + relatedOriginOptions + keyOptions + trailing
    }
}

/// What `register` and `assert` share.
extension Invocation {
    /// The rp id, if options are to be made up from `flags` instead of being read.
    func quickSite(flags: [Option]) throws -> String? {
        if has(.quickSite), !operands.isEmpty { throw usageError("give either a FILE of options or --rp, not both") }
        if !has(.quickSite), let stray = flags.first(where: has) {
            throw usageError("--\(stray.name) goes with --rp; a server's options are used as they are")
        }
        if has(.quickSite), let stray = Option.findingOptions.first(where: has) {
            throw usageError("--\(stray.name) is for a server's options, and --rp reads none")
        }
        return try self[.quickSite].map { text in
            try has(.unchecked) ? (try? DomainName.relyingPartyID(text)) ?? text : DomainName.relyingPartyID(text)
        }
    }

    /// Throws if `--rp` made options up while a server's were piped in. Call it once every file is read.
    func refusePipedOptions(waiting: Bool) async throws {
        guard has(.quickSite), try await UnreadInput.holdsServerReply(waiting: waiting) else { return }
        throw KeywayError(
            .usage, "--rp makes options up, and would ignore the server's reply on standard input",
            remedy: "to use that reply, give --origin URL in place of --rp; otherwise add < /dev/null")
    }

    /// The client for `--origin` and the key options. Everything that can be refused without the options is refused here.
    func client(quickSite: String?) async throws -> WebAuthnClient {
        let (text, top) = (
            try self[.ceremonyOrigin] ?? quickSite.map { "https://" + $0 } ?? required(.ceremonyOrigin),
            self[.topOrigin]
        )
        let origin = has(.unchecked) ? Origin(unchecked: text) : try Origin(text)
        let topOrigin = has(.unchecked) ? top.map(Origin.init(unchecked:)) : try top.map(Origin.init(topLevel:))
        if has(.unchecked) { try await requireVirtualKeys() }
        try output.requireOpen()
        return WebAuthnClient(origin: origin, topOrigin: topOrigin, keys: try await keyAccess())
    }

    /// Throws unless every device is a virtual key. Without the origin rules, any site could collect a real key's
    /// assertion for any other.
    private func requireVirtualKeys() async throws {
        for name in deviceNames + all(.fallback) where try await VirtualKeyState.of(device: name) == nil {
            throw KeywayError(
                .usage, "--unchecked works only with Keyway's virtual key, and \(name.quoted) is not one",
                remedy: "use --device virtual, or run the command under keyway virtual run")
        }
    }

    /// Finds the options in the file at `path`, and tells the user where they were and what in them is ignored.
    func optionsDocument(at path: String?, expecting kind: OptionsDocument.Kind?) async throws -> OptionsDocument {
        let document = try OptionsDocument(
            parsing: await Input.reply(path), name: Input.name(of: path), expecting: kind, reading: reading())
        let (place, review) = (document.options.path, OptionsReview(document))
        if document.wasSearchedFor, !place.isEmpty {
            output.event("notice", "Using the options at \(place).", ["path": place])
        }
        Trace.log("options: \(document.kind) options at \(place.isEmpty ? "the top of the document" : place)")
        for path in review.unknown { Trace.log("options: ignored \(path), which Keyway does not know") }
        review.warnings.forEach(output.warn)
        return document
    }

    func reading() throws -> OptionsDocument.Reading {
        OptionsDocument.Reading(pick: try integer(.pick), isChallengeText: has(.challengeIsText))
    }

    /// The server's reply. With the `site` of `--rp`, it is options that are `madeUp` for that, with `--extensions`.
    func reply(_ kind: OptionsDocument.Kind, site: String?, madeUp: (String) async throws -> Data) async throws
        -> OptionsDocument
    {
        guard let site else { return try await optionsDocument(at: operands.first, expecting: kind) }
        let text = Bytes((self[.quickExtensions] ?? "{}").utf8)
        let inputs = try JSONField(JSONValue(parsing: text, name: "--extensions"), path: "--extensions").object()
        let document = try OptionsDocument(
            JSONValue(parsing: await madeUp(site)).merging([("extensions", inputs.value)]), expecting: kind)
        guard has(.quickExtensions) else { return document }
        let review = OptionsReview(document)
        // A server's unknown extension is ignored, as in a browser, but the user's own is a mistake.
        if let fault = review.warnings.first
            ?? review.unknown.first.map({ "Keyway does not know \($0) in \(kind) options" })
        {
            throw usageError(fault)
        }
        return document
    }

    func quickChallenge() throws -> Data { try (base64(.quickChallenge) ?? Crypto.random(32)).data }

    /// The level that `--verification` names.
    var namedVerification: Requirement? { self[.verification].flatMap(Requirement.init) }

    /// The stricter of the server's level and that of `--verification`.
    func raisedVerification(from server: Requirement) -> Requirement {
        [.required, .preferred].first { $0 == server || $0 == namedVerification } ?? server
    }

    /// The credentials in the files that `option` names, each of them the output of `register`.
    func credentials(_ option: Option) async throws -> [CredentialDescriptor] {
        var found: [CredentialDescriptor] = []
        for path in all(option) {
            let document = try await Input.json(path)
            guard document["response"]?["attestationObject"] != nil else {
                throw KeywayError(
                    .invalidInput, "\(path) is not a registration: the member response.attestationObject is missing",
                    remedy: "give the output of keyway register")
            }
            found.append(try RegistrationResponse(json: document.json()).descriptor)
        }
        return found
    }
}
