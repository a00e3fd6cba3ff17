import Keyway

func phoneSource(_ invocation: Invocation) throws -> AuthenticatorSource {
    throw invocation.usageError("this build cannot use a phone")
}

func bluetoothFindings() async -> [Finding] { [] }
