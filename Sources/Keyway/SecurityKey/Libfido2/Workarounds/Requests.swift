internal import CFido2
import Glibc

// Where libfido2's requests fall short, and the version that mends each.

extension FidoDevice {
    /// Lets libfido2 run the PIN protocol and build a request, and returns that request unsent.
    ///
    /// `permissions` takes the place of the single one that it would ask a token for.
    private func capture<Request: CTAPRequest>(
        _ verification: VerificationMethod, permissions: CTAP2.ClientPIN.Permissions? = nil, _ body: Function
    ) throws -> Request {
        let relay: Relay = { [channel] command, parameters in
            guard command == .clientPIN, var request = CTAP2.ClientPIN.Request(lenient: parameters) else {
                throw Captured(parameters: parameters)
            }
            if let permissions, request.permissions != nil { request.permissions = permissions }
            return try channel.send(command, request.cbor)
        }
        do {
            try call(verification, relay: relay, body)
        } catch let captured as Captured {
            if let request = Request(lenient: captured.parameters) { return request }
        }
        throw channel.malformedReply
    }

    private struct Captured: Error { let parameters: CBOR? }

    /// Sends the makeCredential request that `body` builds, completed, and returns the key's own reply.
    ///
    /// libfido2 offers one algorithm at a time, names no attestation formats, and refuses formats and algorithms that it
    /// does not know after the credential has been made (none mended). It cannot ask for enterprise attestation (mended
    /// in 1.16) or for hmac-secret-mc (mended in 1.17).
    func completeCreation(_ plan: CreationPlan, _ verification: VerificationMethod, _ body: Function) throws -> Created
    {
        var request: CTAP2.MakeCredential.Request = try capture(verification, body)
        request.pubKeyCredParams = plan.algorithms.map { .init($0) }
        request.attestationFormatsPreference = plan.attestationFormats
        if plan.wantsEnterpriseAttestation { request.enterpriseAttestation = 1 }
        if let parameter = verification.authorization {
            (request.pinUvAuthParam, request.pinUvAuthProtocol) = (parameter, info.pinProtocol)
        }
        // Without verification a key derives other secrets than those that a later sign-in gets.
        let agreement = verification.isVerified && !plan.prfSalts.isEmpty ? try agreeOnSecret() : nil
        request.extensions.hmacSecretMC = try agreement.map { secret, platformKey in
            try CTAP2.HMACSecretInput {
                ($0.keyAgreement, $0.pinUvAuthProtocol) = (platformKey, info.pinProtocol)
                $0.saltEnc = try secret.encrypt(plan.prfSalts)
                $0.saltAuth = try secret.authenticate($0.saltEnc)
            }
        }
        let reply: CTAP2.MakeCredential.Response = try channel.ask(
            .makeCredential, request.cbor, prompt: verification.touchPrompt(info))
        guard let secret = agreement?.secret, let data = AuthenticatorData(reply.authenticatorData),
            data.flags.contains(.userVerified),
            let secrets = try CTAP2.MakeCredential.ExtensionOutputs(lenient: data.extensions)?.hmacSecretMC.flatMap(
                secret.decrypt),
            secrets.count == plan.prfSalts.count
        else { return (reply, nil) }
        return (reply, PRFValues(secrets: secrets))
    }

    /// Verifies the user once for several requests, where libfido2 would fetch a token for each, and with it ask for
    /// another finger. A pinUvAuthParam covers only the client data hash, so one serves for probes and for the real
    /// request alike. Mended in 1.17.
    func authorize(
        _ verification: VerificationMethod, for permissions: CTAP2.ClientPIN.Permissions, rpID: String,
        clientDataHash: Bytes
    ) throws -> VerificationMethod {
        guard verification.isVerified, verification.authorization == nil, !verification.isFingerOnRequest(info) else {
            return verification
        }
        return try withAssertion(rpID: rpID, clientDataHash: clientDataHash, allowing: []) { assertion in
            try Self.set(fido_assert_set_uv(assertion, verification.uvOption))
            let request: CTAP2.GetAssertion.Request = try capture(verification, permissions: permissions) {
                fido_dev_get_assert($0, assertion, $1)
            }
            return request.pinUvAuthParam.map(VerificationMethod.authorization) ?? verification
        }
    }

    /// libfido2 sends the preview command bytes, which a key with only CTAP 2.1 refuses. Mended in 1.15.
    func supportedForm(of command: CTAPCommand) -> CTAPCommand {
        switch command {
        case .credentialManagement, .credentialManagementPreview:
            info.has("credMgmt") ? .credentialManagement : .credentialManagementPreview
        case .bioEnrollment, .bioEnrollmentPreview:
            info.options["bioEnroll"] != nil ? .bioEnrollment : .bioEnrollmentPreview
        default: command
        }
    }

    static var cachesTokens: Bool { dlsym(nil, "fido_dev_get_puat") != nil }

    /// From 1.17 on, has libfido2 fetch one token and use it until the device is closed. Before, it does nothing.
    func cacheToken(_ verification: VerificationMethod, for permissions: CTAP2.ClientPIN.Permissions, rpID: String)
        throws
    {
        typealias GetToken =
            @convention(c) (OpaquePointer, UInt32, UnsafePointer<CChar>, UnsafePointer<CChar>?) -> Int32
        guard verification.isVerified, info.hasTokenPermissions, let symbol = dlsym(nil, "fido_dev_get_puat") else {
            return
        }
        let getToken = unsafeBitCast(symbol, to: GetToken.self)
        try call(verification) { getToken($0, UInt32(permissions.rawValue), rpID, $1) }
    }
}

/// libfido2 has no version function, so its releases are told apart by the functions that they added.
package var libfido2Version: String {
    let landmarks: KeyValuePairs = [
        "fido_dev_get_puat": "1.17 or later", "fido_cred_set_entattest": "1.16", "fido_cred_x5c_list_count": "1.15",
        "fido_assert_authdata_raw_ptr": "1.14", "fido_assert_empty_allow_list": "1.13",
    ]
    return landmarks.first { dlsym(nil, $0.key) != nil }?.value ?? "1.12"
}
