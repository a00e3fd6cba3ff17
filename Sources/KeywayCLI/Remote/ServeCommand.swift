let remoteCommands: [Command] = []
