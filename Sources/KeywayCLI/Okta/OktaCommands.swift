let oktaCommands = [
    Command(
        name: "okta", summary: "Be a user's Okta push authenticator",
        details: "The org needs a Custom Authenticator; keyway okta doctor checks it.",
        subcommands: [
            .oktaEnroll, .oktaList, .oktaPending, .oktaApprove, .oktaDeny, .oktaWatch, .oktaUpdate, .oktaDelete,
            .oktaDoctor,
        ])
]
