internal import CFido2
import Glibc

/// Where libfido2 falls short of what users meet, and the version that mends each.
///
/// One more needs no code here. Every reply is decoded and encoded again on its way to libfido2, which sorts its
/// maps and drops the half of a character at which a key may cut a name; any version refuses both.
enum Workaround {
    /// libfido2 is shown only the part of getInfo that it acts on, so a member that it cannot parse does no harm, and
    /// a key without `maxMsgSize` can still have large blobs. Not mended.
    static func infoForLibfido2(_ info: KeyInfo) -> CBOR {
        let names = ["clientPin", "uv", "pinUvAuthToken", "credMgmt", "credentialMgmtPreview"]
        let options = names.compactMap { name in info.options[name].map { (CBOR.text(name), CBOR.bool($0)) } }
        return [
            1: ["FIDO_2_0"], 2: ["credProtect"], 4: .map(Dictionary(uniqueKeysWithValues: options)),
            5: .int(info.maxMessageSize), 6: [.int(info.pinProtocol)],
        ]
    }

    /// It sends the preview command bytes, which a key with only CTAP 2.1 refuses. Mended in 1.15.
    static func finalCommand(for command: CTAPCommand, _ info: KeyInfo) -> CTAPCommand {
        switch command {
        case .credentialManagement, .credentialManagementPreview:
            info.has("credMgmt") ? .credentialManagement : .credentialManagementPreview
        case .bioEnrollment, .bioEnrollmentPreview:
            info.options["bioEnroll"] != nil ? .bioEnrollment : .bioEnrollmentPreview
        default: command
        }
    }

    /// It offers one algorithm at a time (not mended), and cannot ask for enterprise attestation (mended in 1.16).
    static func completing(creation request: CBOR, with plan: CreationPlan) -> CBOR {
        var request = request
        request[0x04] = .parameters(plan.algorithms)
        if plan.wantsEnterpriseAttestation { request[0x0A] = 1 }
        return request
    }

    /// It refuses an assertion of over 2,048 bytes, or whose extension outputs are out of order. It needs the reply
    /// only to decrypt hmac-secret and to fetch further accounts, so it gets no more than that. Not mended.
    static func assertionForLibfido2(_ data: AuthenticatorData, count: Int?) -> CBOR {
        let outputs = CBOR.compact(["hmac-secret": data.extensions?["hmac-secret"]])
        let header = data.rpIDHash + [AuthenticatorData.Flags.extensions.rawValue, 0, 0, 0, 0]
        return .compact([2: .bytes(header + outputs.encoded), 5: count.map(CBOR.int)])
    }

    /// One credential of an algorithm that it lacks fails a whole listing, so it is shown the count alone, and the
    /// entries are read from the replies. Not mended.
    static func listingForLibfido2(count: Int?, at key: CBOR) -> CBOR {
        // 0x7F means nothing. It is there because libfido2 wants a map, and an empty one is not sent.
        .compact([key: count.map(CBOR.int), 0x7F: 0])
    }

    /// A U2F key may answer "wrong length" to another key's handle, which it takes for a failure. Mended in 1.16.
    static func keyHandleCheck(_ reply: APDU.Response) -> APDU.Response {
        let isKnown = reply.status == StatusWord.conditionsNotSatisfied
        return APDU.Response(status: isKnown ? reply.status : StatusWord.wrongData)
    }

    /// Its `fido-u2f` statement has an `alg`, which that format does not allow. Not mended.
    static func u2fStatement(_ statement: CBOR) -> CBOR {
        .compact(["sig": statement["sig"], "x5c": statement["x5c"]])
    }
}

/// What a token may be used for.
struct Permissions: OptionSet {
    let rawValue: Int

    static let makeCredential = Self(rawValue: 0x01)
    static let getAssertion = Self(rawValue: 0x02)
    static let largeBlobWrite = Self(rawValue: 0x10)
}

extension FidoDevice {
    /// Verifies the user once for several requests, where libfido2 would fetch a token for each, and with it ask for
    /// another finger. It is stopped just before it sends an assertion request, whose pinUvAuthParam covers only the
    /// client data hash and so serves for probes and for the real request alike. Mended in 1.17.
    func authorize(_ proof: Proof, for permissions: Permissions, rpID: String, clientDataHash: Bytes) throws -> Proof {
        struct Intercepted: Error { let parameter: Bytes? }
        // Such a key has no token, and checks the finger on each request.
        if case .fingerprint = proof, !info.hasTokenPermissions { return proof }
        guard proof.isVerified else { return proof }
        do {
            try Self.with(fido_assert_new, fido_assert_free) { assertion in
                try Self.set(
                    fido_assert_set_rp(assertion, rpID), fido_assert_set_uv(assertion, proof.uvOption),
                    fido_assert_set_clientdata_hash(assertion, clientDataHash, clientDataHash.count))
                try call(
                    relay: { command, request in
                        guard command == .clientPIN, var request else {
                            throw Intercepted(parameter: request?[6]?.bytes)
                        }
                        if request[9] != nil { request[9] = .int(permissions.rawValue) }
                        return try self.forward(command, request)
                    }, { device in proof.withPIN { fido_dev_get_assert(device, assertion, $0) } })
            }
        } catch let interception as Intercepted {
            if let parameter = interception.parameter { return .authorization(parameter) }
        }
        return proof
    }

    static var cachesTokens: Bool { dlsym(nil, "fido_dev_get_puat") != nil }

    /// From 1.17 on, has libfido2 fetch one token and use it until the device is closed. Before, it does nothing.
    func cacheToken(_ proof: Proof, for permissions: Permissions, rpID: String) throws {
        typealias GetToken =
            @convention(c) (OpaquePointer, UInt32, UnsafePointer<CChar>, UnsafePointer<CChar>?) -> Int32
        guard proof.isVerified, info.hasTokenPermissions, let symbol = dlsym(nil, "fido_dev_get_puat") else { return }
        let getToken = unsafeBitCast(symbol, to: GetToken.self)
        try call { device in proof.withPIN { getToken(device, UInt32(permissions.rawValue), rpID, $0) } }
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
