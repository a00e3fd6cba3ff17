import KeywayCore
import Testing

private func bytes(_ hex: String) -> Bytes { Bytes(hex: hex) ?? [] }

@Test func hashesAndDerivationsMatchTheirRFCs() throws {
    #expect(try Crypto.sha256(Bytes("abc".utf8)).hex.hasPrefix("ba7816bf8f01cfea414140de5dae2223"))
    // RFC 4231, case 2.
    let tag = try Crypto.hmacSHA256(key: Bytes("Jefe".utf8), Bytes("what do ya want for nothing?".utf8))
    #expect(tag.hex == "5bdcc146bf60754e6a042426089575c75a003f089d2739839dec58b964ec3843")
    // RFC 5869, cases 1 and 3.
    let key = Bytes(repeating: 0x0B, count: 22)
    let salted = try Crypto.hkdf(key: key, salt: Bytes(0...12), info: Bytes(0xF0...0xF9), count: 42)
    #expect(salted.hex == "3cb25f25faacd57a90434f64d0362f2a2d2d0a90cf1a5a4c5db02d56ecc4c5bf34007208d5b887185865")
    #expect(try Crypto.hkdf(key: key, count: 16).hex == "8da4e775a563c18f715f802a063c5a31")
    // RFC 7914, section 12.
    let stretched = try Crypto.scrypt(
        Secret("password".utf8), salt: Bytes("NaCl".utf8), n: 1024, r: 8, p: 16, count: 16)
    #expect(stretched.hex == "fdbabe1c9d3472007856e7190d01e9fe")
}

@Test func aesMatchesNISTsVectors() throws {
    let key = bytes("603deb1015ca71be2b73aef0857d77811f352c073b6108d72d9810a30914dff4")
    let block = try AES.cbc(encrypting: true, bytes("6bc1bee22e409f96e93d7e117393172a"), key: key, iv: Bytes(0...15))
    #expect(block.hex == "f58c4c04d6e5f1ba779eabfb5f7bfbd6")
    let short = bytes("2b7e151628aed2a6abf7158809cf4f3c")
    let plain = try AES.cbc(encrypting: false, bytes("7649abac8119b246cee98e9b12e9197d"), key: short, iv: Bytes(0...15))
    #expect(plain.hex == "6bc1bee22e409f96e93d7e117393172a")

    let (zeroKey, nonce) = (Bytes(zeros: 32), Bytes(zeros: 12))
    let sealed = try AES.seal(Bytes(zeros: 16), key: zeroKey, nonce: nonce)
    #expect(sealed.hex == "cea7403d4d606b6e074ec5d3baf39d18d0d1c8a799996bf0265b98b5d48ab919")
    #expect(AES.open(sealed, key: zeroKey, nonce: nonce) == Bytes(zeros: 16))
    #expect(AES.open(sealed, key: zeroKey, nonce: nonce, authenticating: [1]) == nil)
    #expect(AES.open(Bytes(sealed.prefix(15)), key: zeroKey, nonce: nonce) == nil)
}

@Test func privateKeysGiveTheRFCsPublicKeys() throws {
    // RFC 6979, A.2.5, and RFC 8032, test 1.
    let p256 = PrivateKey(.p256, rawValue: bytes("c9afa9d845ba75166b5c215767b1d6934e50c3db36e89b127b8a622b120f6721"))
    #expect(try p256?.publicKey.point().hex.hasPrefix("0460fed4ba255a9d31c961eb74c6356d68c049b8") == true)
    let ed = PrivateKey(.ed25519, rawValue: bytes("9d61b19deffd5a60ba844af492ec2cc44449c5697b326919703bac031cae7f60"))
    #expect(try ed?.sign([]).hex.hasPrefix("e5564300c360ac729086e2cc806e828a84877f1e") == true)
}

@Test func aSignatureFromABareScalarFitsTheRFCsPublicKey() throws {
    // RFC 6979, A.2.5.
    let scalar = bytes("c9afa9d845ba75166b5c215767b1d6934e50c3db36e89b127b8a622b120f6721")
    let x = bytes("60fed4ba255a9d31c961eb74c6356d68c049b8923b61fa6ce669622e60f29fb6")
    let y = bytes("7903fe1008b8bc99a41ae9e95628bc64f2f1b20c2d7e9f5177a3c294d4462299")
    let order = bytes("ffffffff00000000ffffffffffffffffbce6faada7179e84f3b9cac2fc632551")
    let signature = try #require(PrivateKey(.p256, rawValue: scalar)).sign(Bytes("sample".utf8))
    #expect(PublicKey(.p256, point: [4] + x + y)?.isValid(signature: signature, for: Bytes("sample".utf8)) == true)
    for refused in [Bytes(zeros: 32), order, Bytes(scalar.dropLast()), scalar + [0]] {
        #expect(PrivateKey(.p256, rawValue: refused) == nil)
    }
}

@Test(arguments: KeyKind.allCases.filter(\.isAvailable))
func keysSurviveTheirEncodings(kind: KeyKind) throws {
    let key = try #require(PrivateKey(pkcs8: PrivateKey.generate(kind).pkcs8()))
    let publicKey = try #require(PublicKey(cose: key.publicKey.cose()))
    #expect(key.kind == kind && publicKey.kind == kind)
    if !kind.isRSA {
        #expect(try PrivateKey(kind, rawValue: key.rawValue())?.publicKey.isSame(as: publicKey) == true)
    }
    let signature = try key.sign([1, 2, 3])
    #expect(publicKey.isValid(signature: signature, for: [1, 2, 3]))
    #expect(!publicKey.isValid(signature: signature, for: [1, 2]))
    #expect(!publicKey.isValid(signature: [], for: [1, 2, 3]))
}

@Test func aSignatureIsValidInItsOwnSchemeAlone() throws {
    let key = try PrivateKey.generate(.rsa)
    let signature = try key.sign([1])
    let accepted = try [-257, -258, -259, -37, -38, -39, -7].filter { number in
        let scheme = try #require(SignatureScheme(COSEAlgorithm(rawValue: number)))
        return key.publicKey.isValid(signature: signature, for: [1], scheme: scheme)
    }
    #expect(accepted == [-257])
    #expect(SignatureScheme(COSEAlgorithm(rawValue: -65535)) == nil)
}

@Test func randomBytesFillTheWholeLength() throws {
    #expect(try Crypto.random(0).isEmpty)
    let long = try Crypto.random(100_000)
    #expect(long.count == 100_000 && Set(long.suffix(20_000)).count == 256)
}

@Test func unusableKeysAreRefused() throws {
    var point = try PrivateKey.generate(.p256).publicKey.point()
    point[64] ^= 1
    #expect(PublicKey(.p256, point: point) == nil)
    #expect(PublicKey(.p256, point: [0]) == nil)
    #expect(PrivateKey(.p256, rawValue: Bytes(zeros: 32)) == nil)
    #expect(PrivateKey(.p256, rawValue: Bytes(repeating: 0xFF, count: 32)) == nil)
    #expect(PublicKey(rsaModulus: Bytes(repeating: 0xFF, count: 128), exponent: [1, 0, 1]) == nil)
    #expect(PublicKey(rsaModulus: Bytes(repeating: 0xFF, count: 256), exponent: [0, 1]) == nil)
}

@Test func shortSignatureHalvesArePadded() {
    let fixed = ECDSASignature.fixedWidth(der: bytes("3006020101020102"), kind: .p256)
    #expect(fixed == Bytes(zeros: 31) + [1] + Bytes(zeros: 31) + [2])
    #expect(ECDSASignature.der(fixedWidth: fixed ?? [], kind: .p256)?.hex == "3006020101020102")
}
