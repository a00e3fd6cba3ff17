import KeywayOkta

private let protections: KeyValuePairs<String, BiometricEnrollmentSettings> = [
    "pin": .pin, "security-key": .securityKey, "fingerprint": .fingerprint,
]
private let platform = Option(
    "platform", "NAME",
    "The platform that the org will list this machine as, ios or android, since Okta knows no Linux",
    choices: ["ios", "android"])
private let verification = Option(
    "user-verification", "KIND", "What protects the user-verification key", choices: protections.map(\.key) + ["off"])
private let ciba = Option("ciba", "Take CIBA requests as well as sign-ins")
private let noCIBA = Option("no-ciba", "Stop taking CIBA requests")
private let deviceName = Option("device-name", "NAME", "This machine's name in the org's list of devices")
private let pushToken = Option("push-token", "TOKEN", "A real APNs or FCM token for the org to push to; empty for none")
private let local = Option("local", "Only remove it from this machine, which leaves a dead factor on the account")

extension Command {
    static let oktaEnroll = Command(
        name: "enroll", summary: "Enroll this machine for a user",
        options: [OktaOption.org, OktaOption.clientID, platform, verification, ciba, deviceName, .caFile]
            + OktaOption.signingIn + OktaOption.verifying,
        details: "Without a token, it prints a page to sign in at. The token is never stored.",
        examples: [
            "keyway okta enroll --org https://acme.okta.com --client-id 0oa1 --platform ios --user-verification pin"
        ],
        run: enroll)

    static let oktaList = Command(
        name: "list", summary: "List the enrollments: id, user, org, user verification, kinds of request and state",
        options: [Option.caFile.unlisted], examples: ["keyway okta list"],
        run: { invocation in
            let all = try await OktaSession(invocation).stored().usable
            try invocation.output.result(JSONValue(all.map(\.json)), rows: all.map(\.row))
        })

    static let oktaUpdate = Command(
        name: "update", summary: "Change an enrollment's user verification, CIBA or push token",
        options: [verification, ciba, noCIBA, pushToken] + OktaOption.reaching + OktaOption.signingIn
            + OktaOption.verifying,
        details: "--user-verification needs a sign-in, and replaces any earlier key; use it too for a forgotten PIN.",
        examples: ["keyway okta update --ciba", "keyway okta update --user-verification security-key"],
        run: update)

    static let oktaDelete = Command(
        name: "delete", summary: "Unenroll, and remove the enrollment's keys",
        options: [local, .yes, .timeout] + OktaOption.reaching + OktaOption.signingIn, examples: ["keyway okta delete"],
        run: delete)
}

@Sendable private func enroll(_ invocation: Invocation) async throws {
    let org = try OktaSession.namedOrg(invocation)
    let isIOS = try invocation.required(platform) == "ios"
    let session = try await OktaSession(
        invocation, platform: isIOS ? .iOS : .android, displayName: invocation[deviceName])
    let protection = invocation.protection
    var parameters = EnrollmentParameters()
    parameters.enableCIBATransactions(enable: invocation.has(ciba))
    parameters.enableUserVerification(enable: protection != nil, userVerificationSettings: protection ?? .default)

    do {
        // The org's settings are checked first, so that nobody signs in for nothing.
        let policy = try await session.authenticator.downloadPolicy(
            authenticationToken: session.givenToken, authenticatorConfig: org)
        try policy.checkKeys(verification: protection)
        if policy.userVerificationSetting == .required, protection == nil {
            throw KeywayError(
                .oktaRefused, "the org requires user verification",
                remedy: "add --user-verification pin or security-key")
        }
    } catch let error as DeviceAuthenticatorError where session.givenToken == nil && error.keywayError.signInMayHelp {
        // This org shows them only with a token. Enrolling reads them again, after the sign-in.
    }
    invocation.output.event(
        "notice",
        "Okta knows no Linux, so the org will list this machine as an \(isIOS ? "iOS" : "Android") device "
            + "and apply its policies for those.")
    let enrollment = try await session.managing(org) {
        try await session.authenticator.enroll(
            authenticationToken: $0, authenticatorConfig: org, enrollmentParameters: parameters)
    }
    try invocation.output.after("this machine has been enrolled") {
        try $0.result(enrollment.json, lines: ["Enrolled \(enrollment) as \(enrollment.enrollmentId)."])
    }
}

@Sendable private func update(_ invocation: Invocation) async throws {
    guard [verification, ciba, noCIBA, pushToken].contains(where: invocation.has) else {
        throw invocation.usageError("name a change: --user-verification, --ciba, --no-ciba or --push-token")
    }
    if invocation.has(ciba), invocation.has(noCIBA) {
        throw invocation.usageError("give --ciba or --no-ciba, not both")
    }
    let session = try await OktaSession(invocation)
    let enrollment = try await session.soleEnrollment()
    var done: [String] = []
    do {
        if invocation.has(verification) {
            let protection = invocation.protection
            try await session.managing(enrollment.org) {
                try await enrollment.setUserVerification(
                    authenticationToken: $0, enable: protection != nil, userVerificationSettings: protection ?? .default
                )
            }
            let now = protection == .pin ? "uses the new PIN" : protection == nil ? "is off" : "uses the security key"
            done.append("user verification now \(now)")
        }
        if invocation.has(ciba) || invocation.has(noCIBA) {
            try await enrollment.enableCIBATransactions(
                authenticationToken: session.givenToken, enable: invocation.has(ciba))
            done.append("CIBA is now \(invocation.has(ciba) ? "on" : "off")")
        }
        if let token = invocation[pushToken] {
            try await enrollment.updateDeviceToken(.tokenString(token), authenticationToken: session.givenToken)
        }
    } catch let error as DeviceAuthenticatorError where !done.isEmpty {
        let failure = error.keywayError
        throw failure.reworded("\(failure.message); already changed: \(done.joined(separator: ", and "))")
    }
    try invocation.output.after("the change has been made") { try $0.result(enrollment.json, rows: [enrollment.row]) }
}

@Sendable private func delete(_ invocation: Invocation) async throws {
    let session = try await OktaSession(invocation)
    if invocation.has(local), let id = invocation[OktaOption.enrollment],
        let damaged = try await session.authenticator.storedEnrollments().damaged.first(where: { $0.id == id })
    {
        try await invocation.confirm("This removes the damaged enrollment \(id.quoted). The org is not told.")
        try await session.authenticator.remove(damaged)
        return try invocation.output.reportDeletion()
    }
    let enrollment = try await session.soleEnrollment()
    let remains = invocation.has(local) ? " The org is not told, and goes on offering it." : ""
    try await invocation.confirm("This machine will no longer approve sign-ins for \(enrollment).\(remains)")
    if invocation.has(local) {
        try await enrollment.removeRecord()
    } else {
        try await session.managing(enrollment.org) { try await enrollment.delete(authenticationToken: $0) }
    }
    try invocation.output.reportDeletion()
}

extension Output {
    fileprivate func reportDeletion() throws {
        try after("the enrollment has been deleted") {
            try $0.result(["done": true], lines: ["The enrollment is deleted."])
        }
    }
}

extension Invocation {
    fileprivate var protection: BiometricEnrollmentSettings? {
        protections.first { $0.key == self[verification] }?.value
    }
}

extension AuthenticatorEnrollment {
    var org: DeviceAuthenticatorConfig {
        DeviceAuthenticatorConfig(orgURL: organization.url, oidcClientId: oidcClientId)
    }

    private var protectionName: String? { protections.first { $0.value == userVerificationSettings }?.key }

    fileprivate var row: [String?] {
        [
            enrollmentId, user.name ?? user.id, organization.url.absoluteString, protectionName ?? "off",
            isCIBAEnabled ? "login,ciba" : "login", state.rawValue,
        ]
    }

    fileprivate var json: JSONValue {
        .object([
            "enrollmentId": enrollmentId, "user": .nullable(user.name), "userId": user.id,
            "org": organization.url.absoluteString, "orgId": organization.id, "clientId": oidcClientId,
            "platform": platform.rawValue.lowercased(),
            "userVerification": .nullable(protectionName), "ciba": isCIBAEnabled,
            "state": state.rawValue,
        ])
    }
}
