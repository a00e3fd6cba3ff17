package let keywayVersion = "0.1.0"
