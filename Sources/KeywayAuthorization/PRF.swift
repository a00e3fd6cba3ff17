import FoundationEssentials

/// Asks a sign-in to derive secrets from the credential.
public struct ASAuthorizationPublicKeyCredentialPRFAssertionInput: Sendable {
    /// One or two inputs. They are hashed as WebAuthn says, so a browser derives the same secrets from them.
    public struct InputValues: Sendable {
        /// The input for the first secret.
        public var saltInput1: Data
        /// The input for a second secret, if one is wanted.
        public var saltInput2: Data?

        /// One or two inputs.
        public init(saltInput1: Data, saltInput2: Data? = nil) {
            self.saltInput1 = saltInput1
            self.saltInput2 = saltInput2
        }

        var values: PRFValues { PRFValues(first: saltInput1, second: saltInput2) }
    }

    /// The inputs for any credential that has none of its own.
    public let inputValues: InputValues?
    /// Inputs by credential id. Each id must be among the request's `allowedCredentials`.
    public let perCredentialInputValues: [Data: InputValues]?

    /// Derives secrets from `inputValues`, except for credentials that have their own in `perCredentialInputValues`.
    public static func inputValues(_ inputValues: InputValues, perCredentialInputValues: [Data: InputValues]? = nil)
        -> Self
    {
        Self(inputValues: inputValues, perCredentialInputValues: perCredentialInputValues)
    }

    /// Inputs by credential id.
    public static func perCredentialInputValues(_ values: [Data: InputValues]) -> Self {
        Self(inputValues: nil, perCredentialInputValues: values)
    }
}

/// Asks a registration for a credential that can derive secrets.
public struct ASAuthorizationPublicKeyCredentialPRFRegistrationInput: Sendable {
    /// One or two inputs from which to derive secrets.
    public typealias InputValues = ASAuthorizationPublicKeyCredentialPRFAssertionInput.InputValues

    /// The inputs from which to derive secrets during the registration; nil to only enable prf.
    public let inputValues: InputValues?

    /// Enables prf for the new credential, and derives no secret.
    public static let checkForSupport = Self(inputValues: nil)

    /// Enables prf, and derives secrets during the registration if the phone or the key (with hmac-secret-mc) can.
    public static func inputValues(_ inputValues: InputValues) -> Self { Self(inputValues: inputValues) }
}

/// What a registration says about prf.
public struct ASAuthorizationPublicKeyCredentialPRFRegistrationOutput: Sendable {
    /// Whether the new credential can derive secrets.
    public let isSupported: Bool
    /// The first secret, if it was derived already.
    public let first: SymmetricKey?
    /// The second secret, if it was derived already.
    public let second: SymmetricKey?

    init?(_ results: ExtensionResults) {
        guard results.mentionsPRF else { return nil }
        isSupported = results.isPRFEnabled ?? false
        first = results.prf.map { SymmetricKey(data: $0.first) }
        second = results.prf?.second.map(SymmetricKey.init)
    }
}

/// The secrets that a sign-in derived.
public struct ASAuthorizationPublicKeyCredentialPRFAssertionOutput: Sendable {
    /// The secret derived from `saltInput1`.
    public let first: SymmetricKey
    /// The secret derived from `saltInput2`, if that was given.
    public let second: SymmetricKey?

    init?(_ results: ExtensionResults) {
        guard let secrets = results.prf else { return nil }
        first = SymmetricKey(data: secrets.first)
        second = secrets.second.map(SymmetricKey.init)
    }
}

/// Stands in for CryptoKit's type: bytes that are wiped when the last copy goes, and that never print.
///
/// Swift Crypto's `SymmetricKey(data:)` takes one as it is.
public struct SymmetricKey: ContiguousBytes, Sendable, Equatable {
    private let secret: Secret

    /// A copy of `data`.
    public init(data: some ContiguousBytes) { secret = data.withUnsafeBytes { Secret($0) } }

    /// The key's length in bits.
    public var bitCount: Int { secret.count * 8 }

    /// Lends the bytes to `body`.
    public func withUnsafeBytes<Result>(_ body: (UnsafeRawBufferPointer) throws -> Result) rethrows -> Result {
        try secret.withCString { try body(UnsafeRawBufferPointer(start: $0, count: secret.count)) }
    }

    /// Compares in constant time.
    public static func == (left: Self, right: Self) -> Bool {
        Crypto.equalInConstantTime(left.secret.exposed, right.secret.exposed)
    }
}
