let oktaCommands = [
    Command(
        name: "okta", summary: "Sign in to Okta with a security key, or be a user's push authenticator",
        details: "For every command but login, the org needs a Custom Authenticator; keyway okta doctor checks it.",
        subcommands: [
            .oktaLogin, .oktaEnroll, .oktaList, .oktaPending, .oktaApprove, .oktaDeny, .oktaWatch, .oktaUpdate,
            .oktaDelete,
            .oktaDoctor,
        ])
]
