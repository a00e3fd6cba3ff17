let virtualCommands: [Command] = []
