/// `TPMT_PUBLIC` (TPM 2.0 Library, part 2): the key that a TPM attests to.
struct TPMPublicArea {
    private static let nameDigests: [UInt16: Digest] = [0x04: .sha1, 0x0B: .sha256, 0x0C: .sha384, 0x0D: .sha512]
    private static let curves: [UInt16: KeyKind] = [0x03: .p256, 0x04: .p384, 0x05: .p521]
    private static let (rsa, ecc, null): (UInt16, UInt16, UInt16) = (0x01, 0x23, 0x10)

    /// The public key that the structure describes. Nil if the values make no usable key.
    let key: PublicKey?
    private let encoded: Bytes
    private let nameAlgorithm: UInt16
    private let nameDigest: Digest

    /// Parses a TPMT_PUBLIC. Nil if anything is missing or left over, or if it is not an RSA or ECC signing key.
    init?(_ encoded: Bytes) {
        var reader = ByteReader(encoded)
        // After the name's algorithm come the attributes, the policy, and a cipher that only storage keys have.
        guard let type = reader.word(), let nameAlgorithm = reader.word(), let digest = Self.nameDigests[nameAlgorithm],
            reader.bytes(4) != nil, reader.sized() != nil, reader.word() == Self.null, Self.skipScheme(&reader)
        else { return nil }
        switch type {
        case Self.rsa:
            guard reader.word() != nil, let exponent = reader.bytes(4), let modulus = reader.sized() else { return nil }
            // An exponent of zero stands for 65537.
            key = PublicKey(rsaModulus: modulus, exponent: exponent == [0, 0, 0, 0] ? [1, 0, 1] : exponent)
        case Self.ecc:
            guard let curve = reader.word(), Self.skipScheme(&reader), let x = reader.sized(), let y = reader.sized()
            else { return nil }
            key = Self.curves[curve].flatMap { kind in
                // A TPM may leave out a coordinate's leading zeros.
                PublicKey(kind, point: [4] + [x, y].flatMap { Bytes(zeros: kind.rawPrivateLength - $0.count) + $0 })
            }
        default: return nil
        }
        guard reader.rest.isEmpty else { return nil }
        (self.encoded, self.nameAlgorithm, nameDigest) = (encoded, nameAlgorithm, digest)
    }

    /// What the TPM calls this key: the number of a hash function, and then that hash of the whole structure.
    func name() throws -> Bytes { try Bytes(bigEndian: nameAlgorithm) + nameDigest.hash(encoded) }

    /// Passes over a signing or key derivation scheme. Any but the null scheme is followed by its hash function.
    private static func skipScheme(_ reader: inout ByteReader) -> Bool {
        reader.word() == null || reader.word() != nil
    }
}

/// `TPMS_ATTEST` (TPM 2.0 Library, part 2): what a TPM signs when it certifies a key.
struct TPMCertifyInfo {
    static let generatedByTPM: UInt32 = 0xFF54_4347
    static let certify: UInt16 = 0x8017

    let magic: UInt32
    let type: UInt16
    let extraData: Bytes
    let attestedName: Bytes

    /// Parses a TPMS_ATTEST. Nil if anything is missing or left over. WebAuthn ignores the signer, the clock, the
    /// firmware's version and the qualified name.
    init?(_ encoded: Bytes) {
        var reader = ByteReader(encoded)
        guard let magic = reader.bigEndian(UInt32.self), let type = reader.word(), reader.sized() != nil,
            let extraData = reader.sized(), reader.bytes(17 + 8) != nil, let name = reader.sized(),
            reader.sized() != nil, reader.rest.isEmpty
        else { return nil }
        (self.magic, self.type, self.extraData, attestedName) = (magic, type, extraData, name)
    }
}

extension ByteReader {
    fileprivate mutating func word() -> UInt16? { bigEndian(UInt16.self) }

    /// A `TPM2B`: a 16-bit length, and then that many bytes.
    fileprivate mutating func sized() -> Bytes? { word().flatMap { bytes(Int($0)) } }
}
