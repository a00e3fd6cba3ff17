import FoundationEssentials
import KeywayWebAuthn

/// Whether a PIN or a fingerprint is wanted.
public struct ASAuthorizationPublicKeyCredentialUserVerificationPreference: RawRepresentable, Sendable, Hashable {
    /// The value as WebAuthn's JSON spells it.
    public let rawValue: String
    /// Makes a preference from its WebAuthn spelling. One that Keyway does not know acts as ``preferred``.
    public init(rawValue: String) { self.rawValue = rawValue }

    /// The request fails unless the user is verified.
    public static let required = Self(rawValue: "required")
    /// The user is verified if the authenticator can do that.
    public static let preferred = Self(rawValue: "preferred")
    /// The user is verified only if the authenticator insists.
    public static let discouraged = Self(rawValue: "discouraged")

    var requirement: Requirement { Requirement(rawValue: rawValue) ?? .preferred }
}

/// Whether the key is to store the credential, so that it can sign in without a user name.
public struct ASAuthorizationPublicKeyCredentialResidentKeyPreference: RawRepresentable, Sendable, Hashable {
    /// The value as WebAuthn's JSON spells it.
    public let rawValue: String
    /// Makes a preference from its WebAuthn spelling. One that Keyway does not know acts as ``discouraged``.
    public init(rawValue: String) { self.rawValue = rawValue }

    /// The request fails unless the key stores the credential.
    public static let required = Self(rawValue: "required")
    /// The key stores the credential if it can.
    public static let preferred = Self(rawValue: "preferred")
    /// The key does not store the credential, which saves its limited room.
    public static let discouraged = Self(rawValue: "discouraged")

    var requirement: Requirement { Requirement(rawValue: rawValue) ?? .discouraged }
}

/// How much the server wants to learn of the key's make: `.none`, `.indirect`, `.direct` or `.enterprise`.
public typealias ASAuthorizationPublicKeyCredentialAttestationKind = AttestationConveyance

/// A signature algorithm, by its COSE number.
public struct ASCOSEAlgorithmIdentifier: RawRepresentable, Sendable, Hashable {
    /// The number in IANA's registry.
    public let rawValue: Int
    /// The algorithm that has this COSE number.
    public init(rawValue: Int) { self.rawValue = rawValue }
    /// The algorithm that has this COSE number.
    public init(_ rawValue: Int) { self.rawValue = rawValue }

    // swift-format-ignore: AlwaysUseLowerCamelCase
    /// ECDSA on P-256 with SHA-256.
    public static let ES256 = Self(-7)
}

/// A kind of credential that the server accepts.
public struct ASAuthorizationPublicKeyCredentialParameters: Sendable, Hashable {
    /// What the credential signs with.
    public let algorithm: ASCOSEAlgorithmIdentifier

    /// Parameters for one algorithm.
    public init(algorithm: ASCOSEAlgorithmIdentifier) { self.algorithm = algorithm }
}

/// Names a credential on a security key.
public struct ASAuthorizationSecurityKeyPublicKeyCredentialDescriptor: Sendable, Hashable {
    /// A way to reach a key.
    public typealias Transport = KeywayWebAuthn.Transport

    /// The credential id.
    public var credentialID: Data
    /// A hint of where the credential is. Every key is asked all the same.
    public var transports: [Transport]

    /// An entry for an allow or exclude list.
    public init(credentialID: Data, transports: [Transport]) {
        self.credentialID = credentialID
        self.transports = transports
    }
}

extension Transport {
    /// Bluetooth LE. It may be listed, though Keyway reaches no key that way.
    public static let bluetooth = Self(rawValue: "ble")
    /// USB, NFC and Bluetooth LE.
    public static let allSupported: [Self] = [.usb, .nfc, .bluetooth]
}

extension [Transport] {
    /// USB, NFC and Bluetooth LE.
    public static var allSupported: Self { Element.allSupported }
}

/// Names a passkey.
public struct ASAuthorizationPlatformPublicKeyCredentialDescriptor: Sendable, Hashable {
    /// The credential id.
    public var credentialID: Data

    /// An entry for an allow or exclude list.
    public init(credentialID: Data) { self.credentialID = credentialID }
}

/// Where a passkey is. WebAuthn knows only these two.
public enum ASAuthorizationPublicKeyCredentialAttachment: Int, Sendable {
    /// On this machine: a virtual key of the `platform` profile.
    case platform
    /// On another device: a phone.
    case crossPlatform

    init(_ attachment: AuthenticatorAttachment?) { self = attachment == .platform ? .platform : .crossPlatform }
}

/// What a program that acts as a browser says about the page. It is also the way to name an origin other than
/// `https://` and the relying party identifier, such as a subdomain or a port.
public struct ASPublicKeyCredentialClientData: Sendable, Hashable {
    /// Whether the page is framed by another origin.
    public enum CrossOriginValue: Sendable {
        /// The page is framed by another origin, which ``ASPublicKeyCredentialClientData/topOrigin`` must name.
        case crossOrigin
        /// The page and all the frames around it have one origin.
        case sameOriginWithAncestors
    }

    /// The server's random bytes.
    public var challenge: Data
    /// Where the challenge came from. The relying party identifier must belong to it.
    public var origin: String
    /// The origin of the outermost page.
    public var topOrigin: String?
    /// Whether the page is framed by another origin. If nil, it is when ``topOrigin`` differs from ``origin``.
    public var crossOrigin: CrossOriginValue?

    /// Client data for one ceremony.
    public init(challenge: Data, origin: String, topOrigin: String? = nil, crossOrigin: CrossOriginValue? = nil) {
        self.challenge = challenge
        self.origin = origin
        self.topOrigin = topOrigin
        self.crossOrigin = crossOrigin
    }
}
