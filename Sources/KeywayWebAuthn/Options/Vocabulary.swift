import FoundationEssentials

/// How much a server wants user verification or a discoverable credential.
public enum Requirement: String, Sendable, CaseIterable {
    /// The ceremony fails if the key cannot provide the feature.
    case required
    /// The feature is used if the key can provide it.
    case preferred
    /// The feature is left out unless the key insists on it.
    case discouraged
}

/// How much a server wants to learn of the key's make.
public struct AttestationConveyance: RawRepresentable, Sendable, Hashable {
    /// The name in the options' JSON.
    public let rawValue: String
    /// Makes a preference from its name in JSON. One that Keyway does not know acts as ``none``.
    public init(rawValue: String) { self.rawValue = rawValue }

    /// The key's attestation statement is dropped.
    public static let none = Self(rawValue: "none")
    /// The key's statement is passed on unchanged, as with ``direct``.
    public static let indirect = Self(rawValue: "indirect")
    /// The key's statement is passed on unchanged.
    public static let direct = Self(rawValue: "direct")
    /// Asks for a statement that identifies the individual key, if the key has enterprise attestation enabled.
    public static let enterprise = Self(rawValue: "enterprise")
}

/// Whether an authenticator is built into the machine.
public struct AuthenticatorAttachment: RawRepresentable, Sendable, Hashable {
    /// The name in JSON.
    public let rawValue: String
    /// Makes an attachment from its name in JSON. One that Keyway does not know is ignored.
    public init(rawValue: String) { self.rawValue = rawValue }

    /// An authenticator that is built into the machine.
    public static let platform = Self(rawValue: "platform")
    /// A security key or a phone.
    public static let crossPlatform = Self(rawValue: "cross-platform")
}

/// A way to reach an authenticator.
public struct Transport: RawRepresentable, Sendable, Hashable {
    /// The name in JSON.
    public let rawValue: String
    /// Makes a transport from its name in JSON, whether or not Keyway knows it.
    public init(rawValue: String) { self.rawValue = rawValue }

    /// A security key on USB.
    public static let usb = Self(rawValue: "usb")
    /// A security key or a card on an NFC reader.
    public static let nfc = Self(rawValue: "nfc")
    /// A phone, reached by QR code.
    public static let hybrid = Self(rawValue: "hybrid")
    /// An authenticator that is built into the machine.
    public static let `internal` = Self(rawValue: "internal")
}

/// The site that a credential is for.
public struct RelyingParty: Sendable, Hashable {
    /// A domain name; nil for the host of the origin.
    public var id: String?
    /// A name for people.
    public var name: String

    /// Makes a site's entry for creation options.
    public init(id: String? = nil, name: String) {
        self.id = id
        self.name = name
    }
}

/// A user's account at a site.
public struct Account: Sendable, Hashable {
    /// The user handle: 1 to 64 opaque bytes.
    public var id: Data
    /// What the user signs in as. A key withholds it, leaving it empty, until the user is verified.
    public var name: String
    /// A name for people; may be empty.
    public var displayName: String

    /// Makes an account from its user handle and its names.
    public init(id: Data, name: String, displayName: String = "") {
        self.id = id
        self.name = name
        self.displayName = displayName
    }

    /// What to list the account as, safe for a terminal.
    package var label: String { ([name, displayName].first { !$0.isEmpty } ?? id.base64URL).printable }
}

/// An entry of an allow or exclude list.
public struct CredentialDescriptor: Sendable, Hashable {
    /// The credential id.
    public var id: Data
    /// The server's hint of where the credential is. Keyway asks every key all the same.
    public var transports: [Transport]

    /// Names a credential by its id.
    public init(id: Data, transports: [Transport] = []) {
        self.id = id
        self.transports = transports
    }
}

/// Which authenticator is meant, or which one made a result.
public struct AuthenticatorDescription: Sendable, Hashable, CustomStringConvertible {
    /// Where the authenticator is, as `keyway --device` takes it: `/dev/hidraw3`, `nfc:READER`, `socket:PATH`,
    /// `virtual`, `phone`.
    public let device: String
    /// The product's or the reader's name.
    public let name: String
    /// How the authenticator is reached.
    public let transport: Transport
    /// Whether the authenticator is known to be Keyway's virtual key.
    public package(set) var isVirtual: Bool

    /// Describes an authenticator, for instance to make a `PINRequest` with which to test a prompt.
    public init(device: String, name: String, transport: Transport) {
        self.init(device: device, name: name, transport: transport, isVirtual: false)
    }

    package init(device: String, name: String, transport: Transport, isVirtual: Bool) {
        self.device = device
        self.name = name.printable
        self.transport = transport
        self.isVirtual = isVirtual
    }

    /// The name and the place, for messages.
    public var description: String { device.hasSuffix(name) ? device.printable : "\(name) (\(device.printable))" }
}
