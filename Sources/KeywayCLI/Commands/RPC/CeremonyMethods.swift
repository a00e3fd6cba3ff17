import BrowserFiles
import FoundationEssentials
import KeywayHTTP
import KeywayVirtual

private let userParams = ["key", "account", "pin", "prompts", "unchecked"]
private let ceremonyParams =
    userParams + [
        "origin", "options", "topOrigin", "timeout", "secrets", "replace", "pick", "challengeIsText", "relatedOrigins",
    ]

/// The methods that register, sign in and explain.
let ceremonyMethods = [
    RPCMethod(name: "create", params: ceremonyParams) { call in
        var options = try CreationOptions(call.options(.creation))
        options.extensions = try call.permitted(options.extensions, or: options.extensions.withoutSecrets)
        return try call.ceremony { [options] in try await $0.register(options) }
    },
    RPCMethod(name: "get", params: ceremonyParams) { call in
        var options = try RequestOptions(call.options(.request))
        options.extensions = try call.permitted(options.extensions, or: options.extensions.withoutSecrets)
        return try call.ceremony { [options] in
            let assertion = try await $0.assert(options)
            try assertion.requirePRF(askedBy: options.extensions)
            return assertion
        }
    },
    RPCMethod(name: "page", params: userParams + ["request", "frames"]) { call in
        let text = try call.required("request", call.string)
        _ = try call.required("frames") { call[$0] }
        let frames = try call.list("frames", of: "strings", \.string)
        let key = try call.key()
        let page = PageKey(key: key, user: try RPCUser(call, key: key), isUnchecked: try call.flag("unchecked")) {
            call.event("notice", $0.forTester(advice: $0.remedy))
        }
        return .later { try await page.reply(to: text, frames: frames) }
    },
    RPCMethod(name: "page.script") { _ in .now(["script": JSONValue(BrowserFiles.pageScript)]) },
    RPCMethod(name: "decode", params: ["value"]) { call in
        let value = try call.document("value")
        return .later {
            let explanation = try Explanation(decoding: value, name: "the value") { call.event("notice", $0) }
            return ["text": JSONValue(Output.aligned(explanation.rows.map { [$0, $1] }).joined(separator: "\n"))]
        }
    },
]

extension RPCCall {
    /// Finds the options in the parameter `options`, and tells the client what in them is ignored.
    func options(_ kind: OptionsDocument.Kind) throws -> OptionsDocument {
        let pick = try optional("pick", "a number from 1") { $0.int.flatMap { $0 > 0 ? $0 : nil } }
        let found = try OptionsDocument(
            parsing: document("options"), name: "the server's reply", expecting: kind,
            reading: .init(pick: pick, isChallengeText: flag("challengeIsText")))
        for warning in OptionsReview(found).warnings { event("notice", warning) }
        return found
    }

    fileprivate func permitted<Inputs: Equatable>(_ asked: Inputs, or withoutSecrets: Inputs) throws -> Inputs {
        guard try !flag("secrets"), asked != withoutSecrets else { return asked }
        event("notice", "The options ask for a prf secret or a large blob, which is left out unless secrets is true.")
        return withoutSecrets
    }

    /// Takes the key's next turn, and in it gives `perform` the client that the parameters describe.
    fileprivate func ceremony(_ perform: @escaping @Sendable (KeyClient) async throws -> any CeremonyResponse)
        throws -> RPCMethod.Reply
    {
        let (key, isUnchecked, hasSecrets) = (try key(), try flag("unchecked"), try flag("secrets"))
        let timeout = try optional("timeout", "a number of seconds above zero") {
            $0.double.flatMap { $0 > 0 && $0 <= 1e7 ? Duration.seconds($0) : nil }
        }
        var keys = KeyAccess(sources: key.sources, interaction: try RPCUser(self, key: key), timeout: timeout)
        keys.replacesPasskeys = try flag("replace")
        if try flag("relatedOrigins") { keys.relatedOrigins = .fetched(using: try HTTPClient()) }
        let (origin, top) = (try required("origin", string), try string("topOrigin"))
        let client = KeyClient(
            key: key, origin: isUnchecked ? Origin(unchecked: origin) : try Origin(origin),
            topOrigin: isUnchecked ? top.map(Origin.init(unchecked:)) : try top.map(Origin.init(topLevel:)), keys: keys)
        let turn = key.turns.reserve()
        return .later {
            let credential = try await turn.run {
                _ = try await key.isVirtual(required: isUnchecked)
                return try await perform(client).json(includingSecrets: hasSecrets)
            }
            return try JSONValue(parsing: credential)
        }
    }
}
