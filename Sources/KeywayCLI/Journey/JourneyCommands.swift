let journeyCommands: [Command] = []
