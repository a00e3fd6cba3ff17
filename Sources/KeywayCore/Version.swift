package let keywayVersion = "0.2.0"
