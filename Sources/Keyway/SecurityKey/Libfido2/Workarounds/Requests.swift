import Glibc

// Where libfido2's requests fall short, and the version that mends each.

extension FidoDevice {
    /// Lets libfido2 run the PIN protocol and build a request, and returns that request unsent.
    private func capture<Request: CTAPRequest>(_ verification: VerificationMethod, _ body: Function) throws -> Request {
        let relay: Relay = { [channel] command, parameters in
            guard command == .clientPIN else { throw Captured(parameters: parameters) }
            return try channel.send(command, parameters)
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
        if plan.isUnasked { request.options.userPresence = false }
        if plan.wantsEnterpriseAttestation { request.enterpriseAttestation = 1 }
        try authenticate(&request, with: verification.token)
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
}

/// libfido2 has no version function, so its releases are told apart by the functions that they added.
package var libfido2Version: String {
    let landmarks: KeyValuePairs = [
        "fido_dev_get_puat": "1.17 or later", "fido_cred_set_entattest": "1.16", "fido_cred_x5c_list_count": "1.15",
        "fido_assert_authdata_raw_ptr": "1.14", "fido_assert_empty_allow_list": "1.13",
    ]
    return landmarks.first { dlsym(nil, $0.key) != nil }?.value ?? "1.12"
}
