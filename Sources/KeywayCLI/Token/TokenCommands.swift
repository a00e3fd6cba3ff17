let tokenCommands: [Command] = []
