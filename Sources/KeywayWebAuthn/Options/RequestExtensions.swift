import FoundationEssentials

/// One or two inputs to the prf extension, or the secrets that it derived from them.
public struct PRFValues: Sendable, Equatable, CustomStringConvertible, CustomReflectable {
    /// The first input, or the secret derived from it.
    public var first: Data
    /// An optional second input or secret, for instance while one secret replaces another.
    public var second: Data?

    /// Makes inputs for the prf extension. They may have any length.
    public init(first: Data, second: Data? = nil) {
        self.first = first
        self.second = second
    }

    /// Leaves the values out, since results are secrets.
    public var description: String { "PRFValues" }
    /// Has no children, so that `dump` shows no secret either.
    public var customMirror: Mirror { Mirror(self, children: []) }

    init(_ field: JSONField) throws {
        self.init(first: try field.required("first").exactBytes(), second: try field["second"]?.exactBytes())
    }

    var jsonValue: JSONValue { .object(["first": .base64URL(first), "second": second.map(JSONValue.base64URL)]) }

    /// The inputs as an authenticator gets them, hashed so that a site cannot reach secrets made outside WebAuthn.
    package func salts() throws -> [Bytes] {
        try [first, second].compactMap(\.self).map { try Crypto.sha256(Bytes("WebAuthn PRF\0".utf8) + $0) }
    }
}

extension RequestOptions {
    /// Extension inputs for a sign-in. One that the key lacks is left out.
    public struct Extensions: Sendable, Equatable {
        /// `appid`: the AppID under which listed credentials may have been made with U2F.
        public var appID: String?
        /// `prf.eval`: the inputs from which the key derives secrets.
        public var prf: PRFValues?
        /// `prf.evalByCredential`, by credential id. It takes the place of ``prf`` for that credential.
        public var prfByCredential: [Data: PRFValues] = [:]
        /// `largeBlob.read`: return the credential's large blob.
        public var readsLargeBlob = false
        /// `largeBlob.write`. The allow list must then have exactly one entry.
        public var largeBlobToWrite: Data?
        /// `getCredBlob`: return the bytes that were stored with the credential at registration.
        public var readsCredentialBlob = false

        /// Makes inputs that ask for no extension.
        public init() {}

        package var wantsPRF: Bool { prf != nil || !prfByCredential.isEmpty }
        package var wantsLargeBlob: Bool { readsLargeBlob || largeBlobToWrite != nil }

        /// These inputs, without those whose results are secrets.
        package var withoutSecrets: Self {
            var inputs = self
            (inputs.prf, inputs.prfByCredential, inputs.readsLargeBlob) = (nil, [:], false)
            return inputs
        }

        init(_ inputs: JSONField) throws {
            if let support = inputs["largeBlob"]?["support"] {
                throw KeywayError(.unsupportedOptions, "\(support.path) is for registering, not for signing in")
            }
            appID = try inputs["appid"]?.appID()
            prf = try inputs["prf"]?["eval"].map(PRFValues.init)
            if let table = try inputs["prf"]?["evalByCredential"]?.dictionary() {
                for (name, values) in table.value.members ?? [] {
                    guard let id = Bytes(base64: name) else { throw Self.strayPRFKey(name) }
                    prfByCredential[id.data] = try PRFValues(JSONField(values, path: "\(table.path)[\(name.quoted)]"))
                }
            }
            readsLargeBlob = inputs["largeBlob"]?["read"]?.isTruthy ?? false
            largeBlobToWrite = try inputs["largeBlob"]?["write"]?.exactBytes()
            readsCredentialBlob = inputs["getCredBlob"]?.isTruthy ?? false
        }

        var jsonValue: JSONValue {
            let table = Dictionary(uniqueKeysWithValues: prfByCredential.map { ($0.base64URL, $1.jsonValue) })
            let prfInputs = JSONValue.object([
                "eval": prf?.jsonValue, "evalByCredential": table.isEmpty ? nil : JSONValue(table),
            ])
            let blob = JSONValue.object([
                "read": .flag(readsLargeBlob), "write": largeBlobToWrite.map(JSONValue.base64URL),
            ])
            return .object([
                "appid": appID, "prf": wantsPRF ? prfInputs : nil, "largeBlob": wantsLargeBlob ? blob : nil,
                "getCredBlob": .flag(readsCredentialBlob),
            ])
        }

        func validate(allowed: [CredentialDescriptor]) throws {
            if !prfByCredential.isEmpty, allowed.isEmpty {
                throw KeywayError(.unsupportedOptions, "prf.evalByCredential needs allowCredentials")
            }
            if let stray = Set(prfByCredential.keys).subtracting(allowed.map(\.id).filter { !$0.isEmpty }).first {
                throw Self.strayPRFKey(stray.base64URL)
            }
            if largeBlobToWrite != nil, readsLargeBlob {
                throw KeywayError(.unsupportedOptions, "largeBlob cannot both read and write in one sign-in")
            }
            if largeBlobToWrite != nil, allowed.count != 1 {
                throw KeywayError(.unsupportedOptions, "largeBlob.write needs exactly one entry in allowCredentials")
            }
        }

        private static func strayPRFKey(_ name: String) -> KeywayError {
            var error = KeywayError(
                .invalidInput, "prf.evalByCredential has the key \(name.quoted), which is no id in allowCredentials")
            error.exceptionName = "SyntaxError"
            return error
        }
    }
}
