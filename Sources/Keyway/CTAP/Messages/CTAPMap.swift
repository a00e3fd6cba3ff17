/// The messages of CTAP 2.2, with a namespace for each command. Only this folder knows the members' numbers.
///
/// Commands that are not here (reset, selection, getNextAssertion) have no parameters.
package enum CTAP2 {
    /// authenticatorMakeCredential (CTAP 2.2, 6.1).
    package enum MakeCredential {}
    /// authenticatorGetAssertion (CTAP 2.2, 6.2). authenticatorGetNextAssertion has the same response.
    package enum GetAssertion {}
    /// authenticatorGetInfo (CTAP 2.2, 6.4), which has no parameters.
    package enum GetInfo {}
    /// authenticatorClientPIN (CTAP 2.2, 6.5.5).
    package enum ClientPIN {}
    /// authenticatorBioEnrollment (CTAP 2.2, 6.7). Its preview form differs only in the command byte.
    package enum BioEnrollment {}
    /// authenticatorCredentialManagement (CTAP 2.2, 6.8). Its preview form differs only in the command byte.
    package enum CredentialManagement {}
    /// authenticatorLargeBlobs (CTAP 2.2, 6.10).
    package enum LargeBlobs {}
    /// authenticatorConfig (CTAP 2.2, 6.11).
    package enum Config {}
}

/// How strictly a message is read.
package enum CTAPReading: Sendable {
    /// As a client reads a key: an optional member or a list element of the wrong type is passed over.
    case lenient
    /// As a key reads a client: a wrong type is an error. Members that belong to an extension or version outside
    /// `features` are unknown to that key, and so are not read.
    case strict(features: [String])
}

/// A CBOR map in a CTAP message, as a struct. It lists its members once, for both encoding and decoding.
package protocol CTAPMap: CTAPValue, Equatable {
    init()
    /// The members that were not read. They are encoded again, so a decoded map can be changed without losing any.
    var unknownMembers: CBOR.Map { get set }
    /// Passes each member to `coder` with its key.
    mutating func code(with coder: inout MemberCoder)
}

extension CTAPMap {
    /// A map whose members `fill` sets.
    package init(_ fill: (inout Self) throws -> Void) rethrows {
        self.init()
        try fill(&self)
    }

    /// Reads the members of a CBOR map. Throws `missingParameter` or `cborUnexpectedType` for the first member that is
    /// at fault.
    package init(cbor: CBOR, reading: CTAPReading) throws(CTAPStatus) {
        guard let members = cbor.map else { throw .cborUnexpectedType }
        self.init()
        var coder = MemberCoder(members: members, reading: reading)
        code(with: &coder)
        if let fault = coder.fault { throw fault }
        unknownMembers = coder.members
    }

    /// Reads leniently. Nil unless it is a map with every required member.
    package init?(lenient cbor: CBOR?) {
        guard let cbor, let map = try? Self(cbor: cbor, reading: .lenient) else { return nil }
        self = map
    }

    package var cbor: CBOR {
        var (copy, coder) = (self, MemberCoder(members: unknownMembers, reading: nil))
        copy.code(with: &coder)
        return .map(coder.members)
    }
}

/// The parameters of a command.
package protocol CTAPRequest: CTAPMap {
    static var command: CTAPCommand { get }
}

extension CTAPRequest {
    /// The command byte and the parameters.
    package var encoded: Bytes { Self.command.request(cbor) }

    /// Reads the bytes after the command byte as a key with these extensions and versions does.
    ///
    /// Only canonical CBOR is accepted, so a member that is encoded again gives the bytes that the client authenticated.
    package init(parameters: Bytes, features: [String]) throws(CTAPStatus) {
        guard !parameters.isEmpty else { throw .missingParameter }
        guard let cbor = CBOR(decoding: parameters), cbor.encoded == parameters else { throw .invalidCBOR }
        try self.init(cbor: cbor, reading: .strict(features: features))
    }
}

/// A request that can prove, with a pinUvAuthToken, that the user was verified.
package protocol AuthenticatedRequest: CTAPRequest {
    var pinUvAuthProtocol: Int? { get set }
    var pinUvAuthParam: Bytes? { get set }
    /// What `pinUvAuthParam` authenticates.
    var authenticatedMessage: Bytes { get throws }
}

/// Moves the members of a ``CTAPMap`` into a CBOR map, or out of one.
package struct MemberCoder {
    /// When decoding, those not yet read. When encoding, those written so far.
    fileprivate var members: CBOR.Map
    /// How strictly members are read. Nil when encoding.
    fileprivate let reading: CTAPReading?
    fileprivate var fault: CTAPStatus?

    mutating func required<Value: CTAPValue>(_ key: CBOR, _ value: inout Value) {
        guard let reading else {
            members[key] = value.cbor
            return
        }
        do throws(CTAPStatus) {
            guard let member = members.removeValue(forKey: key) else { throw .missingParameter }
            value = try Value(cbor: member, reading: reading)
        } catch {
            fault = fault ?? error
        }
    }

    /// A member that may be absent. With `feature`, a key that lacks that extension or version does not read it.
    mutating func optional<Value: CTAPValue>(_ key: CBOR, _ value: inout Value?, feature: String? = nil) {
        guard let reading else {
            if let value { members[key] = value.cbor }
            return
        }
        if let feature, case .strict(let features) = reading, !features.contains(feature) { return }
        guard let member = members.removeValue(forKey: key) else { return }
        do {
            value = try Value(cbor: member, reading: reading)
        } catch {
            members[key] = member
            if case .strict = reading { fault = fault ?? error }
        }
    }

    /// An optional member that CTAP gives as an unsigned integer.
    mutating func unsigned(_ key: CBOR, _ value: inout Int?) {
        optional(key, &value)
        guard let reading, let number = value, number < 0 else { return }
        value = nil
        if case .strict = reading { fault = fault ?? .cborUnexpectedType }
    }

    /// A list or a map that is left out when it is empty, and is empty when it was left out.
    mutating func omittedIfEmpty<Value: CTAPValue>(_ key: CBOR, _ value: inout Value, feature: String? = nil) {
        guard reading != nil else {
            let member = value.cbor
            if member.array?.isEmpty != true, member.map?.isEmpty != true { members[key] = member }
            return
        }
        var member: Value?
        optional(key, &member, feature: feature)
        if let member { value = member }
    }

    /// An extension's input, which a key reads only if it has that extension.
    mutating func input<Value: CTAPValue>(_ name: String, _ value: inout Value?) {
        optional(.text(name), &value, feature: name)
    }
}
