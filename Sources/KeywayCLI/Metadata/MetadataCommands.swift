let metadataCommands: [Command] = []
