import KeywayPhone

/// For `doctor`. Security keys need none of this, so a fault is only a note.
func bluetoothFindings() async -> [Finding] {
    do {
        let adapter = try await AuthenticatorSource.checkPhoneSupport()
        _ = try AuthenticatorSource.phone(tunnelURL: AuthenticatorSource.tunnelURLFromEnvironment)
        return [Finding("bluetooth", .ok, "\(adapter) is switched on, so --device phone can scan for a phone")]
    } catch {
        let error = KeywayError(error)
        return [Finding("bluetooth", .note, "\(error.message), so --device phone cannot work", fix: error.hint)]
    }
}
