import FoundationEssentials
import KeywayHTTP

/// One run of `enroll`.
///
/// Nothing is stored or replaced until the org has answered. Keys stored sooner would be of no use: only the reply
/// holds the enrollment's ids, and the org has no call that reads them back.
struct Enrolling {
    private let installation: Installation
    private let policy: AuthenticatorPolicy
    private let clientID: String
    private let platform: DevicePlatform
    private let parameters: EnrollmentParameters
    private let possession: (key: SigningKey, sealed: SealedKey)
    private var verification: (key: SigningKey, sealed: SealedKey)?

    private var org: Org { policy.org }
    /// The device's id in the vault. It has the origin, so that a server cannot reach another org's device key by
    /// claiming that org's id.
    private var deviceRecordID: String { "device \(org.origin) \(org.id)" }

    /// Reads the org's settings and makes the keys, which is when the user is asked for a PIN or a touch.
    init(
        _ installation: Installation, _ config: DeviceAuthenticatorConfig, _ parameters: EnrollmentParameters,
        token: AuthToken
    )
        async throws
    {
        guard let platform = installation.platform else {
            throw KeywayError(
                .invalidInput, "no platform was chosen, and Okta knows no Linux",
                remedy: "set ApplicationConfig.platform; the org will list this machine as that platform")
        }
        (self.installation, self.platform, self.parameters) = (installation, platform, parameters)
        clientID = config.oidcClientId
        policy = try await installation.policy(for: config, token: token)
        try policy.checkKeys(verification: parameters.verification)
        try await installation.vault.checkWritable()
        possession = try await installation.newKey(.unprotected, for: policy.org)
        if let settings = parameters.verification {
            verification = try await installation.newKey(settings.protection, for: policy.org)
        }
    }

    func send(token: AuthToken) async throws -> EnrollmentRecord {
        if let (device, key) = await knownDevice() {
            let claims = JSONValue.object([
                "iss": device.clientInstanceID, "sub": device.id, "aud": org.origin,
            ])
            var signals = installation.signals.all(
                platform: platform, installationID: device.installationID, formerName: device.chosenName)
            signals["id"] = JSONValue(device.id)
            signals["clientInstanceId"] = JSONValue(device.clientInstanceID)
            signals["deviceAttestation"] = ["clientInstanceKeyAttestation": JSONValue(try key.jwt(type: "", claims))]
            do {
                return try await post(signals, token: token, formerName: device.chosenName)
            } catch let error as KeywayError where [.deviceDeleted, .invalidToken].contains(error.refusal?.errorCode) {
                // Both errors can mean that the org forgot the device. Nothing was enrolled, so try as a new device.
            }
        }
        return try await sendAsNewDevice(token: token)
    }

    private func sendAsNewDevice(token: AuthToken) async throws -> EnrollmentRecord {
        let instance = try await installation.newKey(.unprotected, for: org)
        var signals = installation.signals.all(platform: platform, installationID: installation.id ?? UUID().uuidString)
        signals["clientInstanceKey"] = try instance.key.enrollmentJWK()
        return try await post(signals, token: token, newDeviceKey: instance.sealed)
    }

    /// The device that this machine already is in the org, and its signing key. Nil if there is none, its key is
    /// unusable, or it declared another platform; the machine then enrolls as a new device.
    private func knownDevice() async -> (Device, SigningKey)? {
        guard let record = try? await installation.vault.read({ [deviceRecordID] in try $0.record(deviceRecordID) }),
            let device = try? Device(stored: JSONField(record.metadata)), device.platform == platform,
            let key = try? await record.keys["instance"]?.open()
        else { return nil }
        return (device, key)
    }

    private func post(_ signals: JSONValue, token: AuthToken, formerName: String? = nil, newDeviceKey: SealedKey? = nil)
        async throws
        -> EnrollmentRecord
    {
        let keys = JSONValue.object([
            "proofOfPossession": try possession.key.enrollmentJWK(),
            "userVerification": try verification?.key.enrollmentJWK(),
        ])
        let push = JSONValue.object([
            "pushToken": parameters.deviceToken.text,
            "apsEnvironment": platform == .iOS ? JSONValue(installation.apsEnvironment.rawValue) : nil,
            "capabilities": JSONValue.capabilities(ciba: parameters.takesCIBA), "keys": keys,
        ])
        let body: JSONValue = [
            "authenticatorId": JSONValue(policy.authenticatorID), "device": signals, "methods": ["push": push],
        ]
        // If the device is already enrolled, warn that the org may have replaced the user's earlier enrollment on it.
        let effect = newDeviceKey == nil ? ", in place of the user's earlier enrollment on it" : ""
        let enrolled = try await installation.client.change(
            "POST", policy.enrollEndpoint, token: token, body: body,
            ifUnknown: "the org may have enrolled this machine all the same\(effect): remove it in your Okta "
                + "settings if it is listed there, then enroll again"
        ) { reply in
            try reply.read("reply to the enrollment") {
                try record(from: $0, signals: JSONField(signals), formerName: formerName)
            }
        }
        let device = newDeviceKey.map {
            Vault.Record(id: deviceRecordID, keys: ["instance": $0], metadata: enrolled.device.jsonValue)
        }
        do {
            try await afterOrg(has: "enrolled it as \(enrolled.id.quoted)") {
                // Store in a separate task, so that cancelling cannot lose an enrollment that the org has made.
                try await Task { [vault = installation.vault] in
                    try await vault.write { records in
                        try records.store(enrolled.stored)
                        if let device { try records.store(device) }
                    }
                }.value
            }
        } catch {
            throw KeywayError(error).advising("remove it in your Okta settings, then enroll again")
        }
        return enrolled
    }

    private func record(from reply: JSONField, signals: JSONField, formerName: String?) throws -> EnrollmentRecord {
        let (id, device, user) = (try reply.identifier("id"), try reply.required("device"), try reply.required("user"))
        let method = try reply.required("methods").required("push")
        let link = method["links"]?["pending"]?["href"]?.value.string.flatMap { org.owns($0) ? $0 : nil }
        return EnrollmentRecord(
            id: id, methodID: try method.identifier("id"), userID: try user.identifier("id"),
            username: user["username"]?.value.string, org: org, clientID: clientID,
            device: Device(
                id: try device.text("id"), clientInstanceID: try device.text("clientInstanceId"),
                installationID: try signals.text("authenticatorAppKey"), platform: platform,
                chosenName: installation.signals.chosenName ?? formerName),
            pendingURL: link ?? "\(org.authenticators)/\(id.percentEncoded)/push/notifications",
            takesCIBA: parameters.takesCIBA, possessionKey: possession.sealed,
            verificationKeys: KeyRing(confirmed: verification?.sealed))
    }
}
