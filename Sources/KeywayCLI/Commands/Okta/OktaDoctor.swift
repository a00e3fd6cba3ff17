import KeywayOkta

extension Command {
    static let oktaDoctor = Command(
        name: "doctor", summary: "Check an org, and say what an admin must switch on",
        options: [OktaOption.org, OktaOption.clientID, OktaOption.token.option, .serverTimeout] + OktaOption.reaching,
        details: "It reads the org's public documents and changes nothing. Without --org it checks the org of an "
            + "enrollment. If nobody could enroll, the report goes to standard error and the command fails.",
        examples: ["keyway okta doctor --org https://acme.okta.com --client-id 0oa1"],
        run: { invocation in
            let isNamed = invocation.has(OktaOption.org) || invocation.has(OktaOption.clientID)
            let (org, token): (DeviceAuthenticatorConfig, AuthToken?)
            if isNamed {
                (org, token) = (try OktaSession.namedOrg(invocation), try await OktaSession.givenToken(invocation))
            } else {
                let session = try await OktaSession(invocation)
                (org, token) = (try await session.soleEnrollment().org, session.givenToken)
            }
            let readiness = try await OktaSession.builder(invocation).readiness(of: org, token: token)
            let lines = readiness.findings.flatMap { finding in
                [finding.status.rawValue.padded(to: 7) + finding.message]
                    + (finding.fix.map { ["       fix: \($0.hint)"] } ?? [])
            }
            if let problem = readiness.problem {
                for line in lines { invocation.output.event("finding", line) }
                throw problem
            }
            let json = readiness.findings.map { finding in
                JSONValue.object([
                    "status": finding.status.rawValue, "message": finding.message, "fix": finding.fix?.hint,
                ])
            }
            try invocation.output.result(JSONValue(json), lines: lines)
        })
}
