import FoundationEssentials

/// When a key may use a credential without verifying the user: the credProtect extension.
public enum CredentialProtection: Int, Sendable, CaseIterable {
    /// The credential can always be used without verification.
    case userVerificationOptional = 1
    /// Without user verification, the credential can be used only when the allow list names it.
    case userVerificationOptionalWithCredentialIDList
    /// The credential cannot be used, or found, without user verification.
    case userVerificationRequired

    package var name: String { String(describing: self) }
}

extension CreationOptions {
    /// Extension inputs for a registration. One that the key lacks is left out, unless it is marked as required.
    public struct Extensions: Sendable, Equatable {
        /// `appidExclude`: a U2F AppID under which to check the exclude list too.
        public var appIDExclude: String?
        /// `credProps`: report whether the credential is discoverable.
        public var credentialProperties = false
        /// `credentialProtectionPolicy`: when the credential may be used without verifying the user.
        public var credentialProtection: CredentialProtection?
        /// `enforceCredentialProtectionPolicy`: fail on a key that cannot protect the credential.
        public var enforcesCredentialProtection = false
        /// `prf`: let the credential derive secrets.
        public var prf = false
        /// `prf.eval`. A phone or a key with hmac-secret-mc answers it at once; other keys give no result.
        public var prfInputs: PRFValues?
        /// `largeBlob.support`: whether the credential is to be able to keep a large blob.
        public var largeBlob: Requirement = .discouraged
        /// `credBlob`: a few bytes for the key to keep with the credential.
        public var credentialBlob: Data?
        /// `minPinLength`: have the key report its shortest allowed PIN in the authenticator data.
        public var minimumPINLength = false
        /// `hmacCreateSecret`, the forerunner of `prf`.
        public var hmacCreateSecret = false

        /// Makes inputs that ask for no extension.
        public init() {}

        package var wantsPRF: Bool { prf || prfInputs != nil }

        /// These inputs, with prf enabled if it was, but not evaluated.
        package var withoutSecrets: Self {
            var inputs = self
            (inputs.prf, inputs.prfInputs) = (wantsPRF, nil)
            return inputs
        }

        init(_ inputs: JSONField) throws {
            let misplaced = [
                inputs["prf"]?["evalByCredential"], inputs["largeBlob"]?["read"], inputs["largeBlob"]?["write"],
            ]
            if let field = misplaced.compactMap(\.self).first {
                throw KeywayError(.unsupportedOptions, "\(field.path) is for signing in, not for registering")
            }
            appIDExclude = try inputs["appidExclude"]?.appID()
            credentialProperties = inputs["credProps"]?.isTruthy ?? false
            let policy = inputs["credentialProtectionPolicy"]?.value.string
            credentialProtection = CredentialProtection.allCases.first { $0.name == policy }
            enforcesCredentialProtection = inputs["enforceCredentialProtectionPolicy"]?.isTruthy ?? false
            prf = inputs["prf"] != nil
            prfInputs = try inputs["prf"]?["eval"].map(PRFValues.init)
            if let blob = inputs["largeBlob"] {
                largeBlob = blob["support"]?.requirement == .required ? .required : .preferred
            }
            credentialBlob = try inputs["credBlob"]?.exactBytes()
            minimumPINLength = inputs["minPinLength"]?.isTruthy ?? false
            hmacCreateSecret = inputs["hmacCreateSecret"]?.isTruthy ?? false
        }

        var jsonValue: JSONValue {
            .object([
                "appidExclude": appIDExclude, "credProps": .flag(credentialProperties),
                "credentialProtectionPolicy": credentialProtection?.name,
                "enforceCredentialProtectionPolicy": .flag(enforcesCredentialProtection),
                "prf": wantsPRF ? .object(["eval": prfInputs?.jsonValue]) : nil,
                "largeBlob": largeBlob == .discouraged ? nil : .object(["support": largeBlob.rawValue]),
                "credBlob": credentialBlob.map(JSONValue.base64URL), "minPinLength": .flag(minimumPINLength),
                "hmacCreateSecret": .flag(hmacCreateSecret),
            ])
        }
    }
}
