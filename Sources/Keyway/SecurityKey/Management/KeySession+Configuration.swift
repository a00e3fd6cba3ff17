extension KeySession {
    /// Has the key verify the user for every request, whatever the server asks; or stop doing so.
    public func setAlwaysVerify(_ isOn: Bool) async throws {
        guard let current = try info.options["alwaysUv"], try info.has("authnrCfg") else {
            throw KeywayError.lacks("an always-UV setting", description)
        }
        guard current != isOn else { return }
        try await configuring { device, verification in
            do {
                try device.toggleAlwaysUV(verification)
            } catch CTAPStatus.operationDenied {
                throw KeywayError.lacks("a way to switch always-UV off", description)
            }
        }
    }

    /// Raises the minimum PIN length. Only a reset lowers it, and a shorter PIN must then be changed before next use.
    public func setMinimumPINLength(_ length: Int) async throws {
        try checkMinimumPINLength(length)
        try await configuring { try $0.setMinimumPINLength(length, $1) }
    }

    /// Names the sites that may learn the minimum PIN length through the minPinLength extension, in place of any before.
    public func revealMinimumPINLength(to relyingPartyIDs: [String]) async throws {
        try checkMinimumPINLength(info.minimumPINLength)
        let ids = try relyingPartyIDs.map(DomainName.relyingPartyID)
        let tooMany = KeywayError(
            .invalidInput, "\(description) cannot take this list of rp ids",
            remedy: "name at least one, and fewer or shorter ones")
        // libfido2 has room for 128 bytes of parameters.
        guard !ids.isEmpty, CBOR.array(ids.map(CBOR.text)).encoded.count <= 126 else { throw tooMany }
        try await configuring { device, verification in
            do {
                try device.revealMinimumPINLength(to: ids, verification)
            } catch CTAPStatus.keyStoreFull, CTAPStatus.invalidParameter {
                throw tooMany
            }
        }
    }

    /// Makes the key refuse its PIN until it has been changed.
    public func forcePINChange() async throws {
        guard try info.has("setMinPINLength") else {
            throw KeywayError.lacks("a way to force a PIN change", description)
        }
        guard try info.hasPIN else { throw KeywayError.pinNotSet(on: description) }
        try await configuring { try $0.forcePINChange($1) }
    }

    package func checkMinimumPINLength(_ length: Int) throws {
        let info = try info
        guard info.has("setMinPINLength") else { throw KeywayError.lacks("a minimum PIN length setting", description) }
        guard length >= info.minimumPINLength, length <= info.maximumPINLength else {
            throw KeywayError(
                .invalidInput,
                "the minimum PIN length of \(description) can be from \(info.minimumPINLength) to "
                    + "\(info.maximumPINLength)",
                remedy: "only a reset lowers it")
        }
    }

    /// Runs an authenticatorConfig change, with the user verified if the key has a PIN or a finger, and rereads getInfo.
    private func configuring(_ change: (FidoDevice, VerificationMethod) throws -> Void) async throws {
        let device = try device
        try await translatingStatus {
            if device.info.isProtected {
                try await managing { try change(device, $0) }
            } else {
                try changing { try change(device, .none) }
            }
            try reloadAfterChange()
        }
    }
}
