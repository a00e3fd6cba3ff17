let bindingCommands: [Command] = []
