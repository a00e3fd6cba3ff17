/// What an org's public documents say about its readiness, and what only an admin can see.
package struct OrgReadiness: Sendable {
    package struct Check: Sendable {
        package enum Status: String, Sendable {
            case ok, note
            /// A setting that no public document shows.
            case check
        }

        package let status: Status
        package let message: String
        package let fix: Remedy?
    }

    package private(set) var findings: [Check] = []
    /// Why nobody can enroll, if that is so.
    package private(set) var problem: KeywayError?

    private static let adminTasks = [
        "the app is a native OIDC app, and the users are assigned to it",
        "its Okta API Scopes grant \(Scope.manage), \(Scope.maintenanceManage) and \(Scope.maintenanceRead)",
        "its grant types include JWT Bearer, and Device Authorization or Authorization Code with a loopback redirect",
        "an enrollment policy offers the authenticator, and device policies admit the platform that you declare",
    ]

    /// Asks the org for its settings. Throws if the org cannot be asked. One that answers and is not ready has a
    /// ``problem``.
    init(_ config: DeviceAuthenticatorConfig, token: AuthToken?, client: OrgClient) async throws {
        do {
            let org = try await client.org(at: config.orgURL.absoluteString)
            add(.ok, "\(org.origin) is an Okta org on Identity Engine")
            do {
                try examine(try await client.policy(of: org, clientID: config.oidcClientId, token: token))
            } catch let error as KeywayError where token == nil && error.signInMayHelp {
                add(.note, "it shows the authenticator's settings only with an access token, so they were not checked")
            }
            let grants = try await client.openIDConfiguration(of: org, server: nil).read("OpenID configuration") {
                $0["grant_types_supported"]?.value.array
            }
            if grants?.contains(JSONValue(SignIn.deviceGrant)) == false {
                add(
                    .note, "the org does not offer the device grant",
                    fix: .signInByRedirect)
            }
        } catch {
            problem = KeywayError(error)
            guard problem?.code.category == .refused else { throw error }
        }
        for task in Self.adminTasks { add(.check, "ask an admin whether \(task)") }
    }

    private mutating func examine(_ policy: AuthenticatorPolicy) throws {
        add(.ok, "the custom authenticator \(policy.name.quoted) is linked to this client id")
        if policy.userVerificationSetting == .required {
            add(.note, "it requires user verification", fix: .enrollWithVerification)
        }
        if !policy.takesCIBA {
            add(
                .note, "it takes no CIBA requests",
                fix: Remedy(
                    "to take them, ask an admin to allow CIBA", hint: "for --ciba, ask an admin to allow CIBA"))
        }
        try policy.checkKeys(verification: nil)
        add(.ok, "it takes ES256 keys in software")
        guard policy.isActive else {
            throw KeywayError(
                .oktaUnsuitableOrg, "the authenticator's push method is inactive", remedy: "ask an admin to activate it"
            )
        }
    }

    private mutating func add(_ status: Check.Status, _ message: String, fix: Remedy? = nil) {
        findings.append(Check(status: status, message: message, fix: fix))
    }
}
