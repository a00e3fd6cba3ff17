package let keywayVersion = "0.3.0"
