let oktaCommands: [Command] = []
