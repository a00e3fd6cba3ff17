extension CheckCase {
    private static let madeUpChallenge: Change = { $0.setChallenge(try Crypto.random(32)) }

    /// The challenge and the origin.
    static let clientDataCases: [[Self]] = [
        group(
            harm: "A response that was made in advance, or captured once, works at any time.",
            remedy: "Require a stored challenge, and compare all of its base64url text with that of the client data.",
            Self("challenge-wrong", ("8", "11"), .refuse, "a challenge in which one bit differs") {
                $0.setChallenge(Bytes($0.challenge.dropLast()) + [($0.challenge.last ?? 0) ^ 1])
            },
            Self("challenge-empty", ("8", "11"), .refuse, "no challenge") {
                with("empty") { $0.clientData["challenge"] = "" }
                with("missing") { $0.clientData["challenge"] = nil }
            },
            // Cut at a multiple of three bytes, so that the text is a prefix too.
            Self("challenge-prefix", ("8", "11"), .refuse, "the first half of the challenge") {
                $0.setChallenge($0.challenge.prefix(($0.challenge.count + 2) / 6 * 3))
            },
            Self("challenge-unissued", ("8, §13.5.3", "11"), .refuse, "a made-up challenge, with no options asked for")
            {
                script("after a success") { try await $0.answerAgain($1) }.then(madeUpChallenge)
                script("by a new visitor") { try await $0.finishWithoutBeginning($1) }.then(madeUpChallenge)
            }),
        group(
            harm: "One challenge has several spellings, which can slip past a list of used ones.",
            remedy: "Compare the challenge as base64url text, without decoding it.",
            Self("challenge-padded", ("8", "11"), .shouldRefuse, "the right challenge, in other base64") {
                with("padded") {
                    let padding = String(repeating: "=", count: $0.challenge.count % 3 == 1 ? 2 : 1)
                    $0.clientData["challenge"] = JSONValue($0.challenge.base64URL + padding)
                }
                with("in the standard alphabet") {
                    let text = $0.challenge.base64
                    try Skip.unless(text != $0.challenge.base64URL, "the challenge is the same in both alphabets")
                    $0.clientData["challenge"] = JSONValue(text)
                }
            }),
        group(
            harm: "Whoever captures a request, or a response that was never sent, can use it later.",
            remedy:
                "Keep each challenge on the server, not in a cookie; delete it when it is answered or its time is up.",
            Self("challenge-reused", ("8, §13.5.3", "11"), .refuse, "a new response to a challenge that has succeeded")
            {
                script { try await $0.answerAgain($1) }
            },
            Self("replay", (nil, "11"), .refuse, "an accepted request again, with its old cookies and a counter of 0") {
                script { try await $0.replay() }
            },
            Self("challenge-late", ("§13.5.3", "§13.5.3"), .policy, "an answer long after the timeout") {
                script { try await $0.answerLate() }
            }),
        group(
            harm: "A response can be moved into a session or a ceremony that it was not made for.",
            remedy: "Store each challenge under the visitor's session and the ceremony, and look for it only there.",
            Self("challenge-other-visitor", ("8", "11"), .refuse, "a live challenge of another visitor") {
                script { try await $0.answerOtherVisitor() }
            },
            Self("challenge-other-ceremony", ("8", "11"), .refuse, "a live challenge of the other ceremony") {
                script { try await $0.answerOtherCeremony() }
            }),
        group(
            harm: "A page or an app that is not yours can have a user answer your challenge, and take the result.",
            remedy: "Compare the whole origin, with scheme and port, against a fixed list.",
            Self("origin-foreign", ("9", "12"), .refuse, "the origin of an unrelated site") {
                $0.setOrigin(host: "unrelated.test")
            },
            Self("origin-lookalike", ("9", "12"), .refuse, "an origin that only looks like yours") {
                with("with a suffix") { $0.setOrigin(host: $0.origin.host + ".other.test") }
                // With a port, only this starts with the whole origin. Its host is other.test.
                with("with a suffix after the port") {
                    try Skip.unless($0.origin.port != nil, "the origin has no port")
                    $0.clientData["origin"] = "\($0.origin)@other.test"
                }
                with("with a prefix") { $0.setOrigin(host: "not" + $0.rpID) }
            },
            Self("origin-missing", ("9", "12"), .refuse, "no origin") {
                with("empty") { $0.clientData["origin"] = "" }
                with("missing") { $0.clientData["origin"] = nil }
            },
            Self("origin-http", ("9", "12"), .refuse, "your origin with http") {
                try Skip.unless($0.origin.scheme == "https", "the origin itself has http")
                $0.setOrigin(scheme: "http")
            },
            Self("origin-unknown-app", ("9", "12"), .refuse, "the origin of an unknown Android app") {
                $0.clientData["origin"] = "android:apk-key-hash:\(try Crypto.random(32).base64URL)"
            },
            Self("origin-other-port", ("9, §13.5.9", "12"), .policy, "your host on another port") {
                $0.setOrigin(port: $0.origin.port == 8443 ? 8444 : 8443)
            },
            Self("origin-subdomain", ("9, §13.5.9", "12"), .policy, "the origin of a neighbouring domain") {
                with("a made-up subdomain") { $0.setOrigin(host: "made-up." + $0.origin.host) }
                with("the parent") {
                    let parent = try Draft.parent(of: $0.origin.host)
                    try Skip.unless(parent.contains(".") || parent == $0.rpID, "the parent is no site")
                    $0.setOrigin(host: parent)
                }
            }),
        group(
            harm: "Users at that origin cannot use their passkeys.", remedy: "Add the origin to the server's list.",
            Self("origin-second", ("9", "12"), .accept, "another origin that you declared") {
                script { try await $0.useOtherOrigins() }
            }),
        group(
            harm: "A site that frames yours can lead a user through a ceremony.",
            remedy: "Refuse crossOrigin unless you mean to be framed, and then compare topOrigin against a list.",
            Self("cross-origin", ("10", "13"), .policy, "crossOrigin set to true") {
                $0.clientData["crossOrigin"] = true
            },
            Self("top-origin-foreign", ("11", "14"), .policy, "crossOrigin, with an unrelated topOrigin") {
                $0.clientData["crossOrigin"] = true
                $0.clientData["topOrigin"] = "https://unrelated.test"
            }),
    ]
}
