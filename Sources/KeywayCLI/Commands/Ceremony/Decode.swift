import FoundationEssentials
import Keyway

extension Command {
    static let decode = Command(
        name: "decode", summary: "Explain options, a response, or one base64 value of a response", operands: ["[FILE]"],
        options: Option.findingOptions,
        details: """
            A base64 value may be client data, authenticator data or an attestation object. It checks nothing: keyway \
            verify does that. prf results and large blobs are not shown.
            With --json, kind is creationOptions, requestOptions, registration, assertion, clientData, \
            authenticatorData or attestationObject.
            """,
        examples: ["keyway decode credential.json", "jq -r .response.clientDataJSON credential.json | keyway decode"]
    ) { invocation in
        let path = invocation.operands.first
        let explanation = try Explanation(
            decoding: await Input.reply(path), name: Input.name(of: path), reading: invocation.reading(),
            warn: invocation.output.warn)
        try invocation.output.result(explanation.json, rows: explanation.rows.map { [$0, $1] })
    }
}

extension Explanation {
    /// Explains `input`, and names the key's model from the kept metadata.
    init(decoding input: Bytes, name: String, reading: OptionsDocument.Reading = .init(), warn: (String) -> Void) throws
    {
        try self.init(decoding: input, name: name, reading: reading) { credential, object in
            let aaguid = UUID(aaguid: credential.aaguid)
            let model = if let object { KeptMetadata.model(of: object) } else { KeptMetadata.model(aaguid: aaguid) }
            if let warning = model?.warning { warn(warning) }
            return model?.name ?? (credential.aaguid == KeyInfo.virtualAAGUID ? "Keyway's virtual key" : nil)
        }
    }
}
