// The replies that libfido2 is shown in place of a key's own, and the version that makes each needless.
//
// One work-around needs no code here. Every reply is decoded and encoded again on its way to libfido2, which sorts its
// maps and drops the half of a character at which a key may cut a name; every version refuses both.

extension FidoDevice {
    /// The answer to INIT. The link has its own channel, so this is the nonce, a made-up channel, versions and flags.
    func initReply(nonce: Bytes) -> Bytes {
        nonce + [0, 0, 0, 1, 2, 0, 0, 0, info.speaksCTAP2 ? CTAPHID.Capabilities.cbor.rawValue : 0]
    }

    /// Only the part of getInfo that libfido2 acts on, so a member that it cannot parse does no harm, and a key without
    /// `maxMsgSize` can still have large blobs. Not mended.
    var infoReply: CBOR {
        var reply = CTAP2.GetInfo.Response()
        (reply.extensions, reply.options) = (["credProtect"], [:])
        for name in ["clientPin", "uv", "pinUvAuthToken"] { reply.options?[name] = info.options[name] }
        (reply.maxMsgSize, reply.pinUvAuthProtocols) = (info.maxMessageSize, [info.pinProtocol])
        return reply.cbor
    }

    /// Runs libfido2's getAssertion, and returns the key's own reply for each account.
    ///
    /// libfido2 refuses an assertion of over 2,048 bytes, or whose extension outputs are out of order. It needs the
    /// replies only to decrypt hmac-secret and to fetch further accounts, so it gets no more than that. Not mended.
    func assertionReplies(
        hasAllowList: Bool, prompt: KeyChannel.Prompt?, _ verification: VerificationMethod, _ body: Function
    ) throws -> [CTAP2.GetAssertion.Response] {
        var replies: [CTAP2.GetAssertion.Response] = []
        let relay: Relay = { [self] command, parameters in
            guard command != .clientPIN else { return try channel.send(command, parameters) }
            var parameters = parameters
            if verification.token != nil, var request = CTAP2.GetAssertion.Request(lenient: parameters) {
                try authenticate(&request, with: verification.token)
                parameters = request.cbor
            }
            let isFirst = command == .getAssertion
            let reply: CTAP2.GetAssertion.Response = try channel.ask(
                command, parameters, prompt: isFirst ? prompt : nil)
            let count = isFirst && !hasAllowList ? reply.numberOfCredentials ?? 1 : 1
            guard let data = AuthenticatorData(reply.authenticatorData), count <= UInt16.max else {
                throw channel.malformedReply
            }
            replies.append(reply)
            let outputs = CBOR.compact(["hmac-secret": data.extensions?["hmac-secret"]])
            let header = data.rpIDHash + [AuthenticatorData.Flags.extensions.rawValue, 0, 0, 0, 0]
            return CTAP2.GetAssertion.Response {
                ($0.authenticatorData, $0.signature) = (header + outputs.encoded, [0])
                $0.numberOfCredentials = count > 1 ? count : nil
            }.cbor
        }
        try call(verification, relay: relay, body)
        return replies
    }

    /// A U2F key may answer "wrong length" to another key's handle, which libfido2 takes for a failure. Mended in 1.16.
    static func keyHandleCheckReply(_ reply: APDU.Response) -> APDU.Response {
        APDU.Response(status: reply.status == StatusWord.conditionsNotSatisfied ? reply.status : StatusWord.wrongData)
    }

    /// libfido2's `fido-u2f` statement has an `alg`, which that format does not allow. Not mended.
    static func u2fStatement(_ statement: CBOR?) -> CBOR {
        .compact(["sig": statement?["sig"], "x5c": statement?["x5c"]])
    }
}
