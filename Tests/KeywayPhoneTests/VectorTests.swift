import CCrypto
import FoundationEssentials
import TestSupport
import Testing

@testable import KeywayPhone

/// Bytes from Chrome, Safari, Android, iOS, webauthn-rs and Cacophony.
@Suite(.enabled(if: TestData.isPresent)) struct VectorTests {
    private let vectors: JSONValue

    init() throws { vectors = try TestData.json("hybrid/webauthn-rs.json") }

    private func cases(_ name: String) throws -> [JSONValue] {
        let cases = try #require(vectors[name]?.array)
        try #require(!cases.isEmpty)
        return cases
    }

    @Test func digits() throws {
        for vector in try cases("digits") {
            #expect(try Invitation.digits(hex(vector["bytes"])) == vector["digits"]?.string)
        }
    }

    /// These check the reader by which the other tests judge Keyway's digits.
    @Test func invalidDigits() throws {
        for vector in try cases("digits_invalid") { #expect(try bytes(fromDigits: #require(vector.string)) == nil) }
    }

    @Test func qrCodesOfBrowsers() throws {
        for vector in try cases("qr") {
            let url = try #require(vector["url"]?.string)
            var theirs = try fields(ofQRCode: url)
            #expect("FIDO:/" + Invitation.digits(theirs.encoded) == url)

            let point = try #require(theirs[0]?.bytes.flatMap { PublicKey(.p256, point: $0) }).point()
            let ours = Invitation(
                identity: NoiseKey(publicKey: point) { _ in nil }, secret: try #require(theirs[1]?.bytes))
            let hint = try #require(theirs[5]?.text.flatMap(Invitation.Hint.init))
            let time = Date(timeIntervalSince1970: Double(try #require(theirs[3]?.int)))
            // Chrome offers to link.
            if vector["made_by"] == "Chrome" { theirs[4] = false }
            #expect(ours.url(hint: hint, at: time) == "FIDO:/" + Invitation.digits(theirs.encoded))
        }
    }

    @Test func domains() throws {
        for vector in try cases("domains") {
            #expect(try TunnelDomain.host(for: UInt16(#require(vector["id"]?.int))) == vector["domain"]?.string)
        }
    }

    @Test func tunnelIDs() throws {
        for vector in try cases("tunnel_ids") {
            #expect(try invitation(secret: hex(vector["qr_secret"])).tunnelID() == hex(vector["tunnel_id"]))
        }
    }

    @Test func advert() throws {
        let vector = try #require(vectors["advert"])
        let invitation = try invitation(secret: hex(vector["qr_secret"]))
        let advert = try #require(try Advert(serviceData: hex(vector["advert"]), key: invitation.advertKey()))
        #expect(try Bytes(advert.plaintext[1...10]) == hex(vector["nonce"]))
        #expect(try advert.routingID == hex(vector["routing_id"]))
        let address = try TunnelAddress(for: advert, tunnelID: invitation.tunnelID(), replacement: nil)
        #expect(address.origin + address.target == vector["connect_url"]?.string)
    }

    @Test func messageSealedByChromium() throws {
        let vector = try #require(vectors["transport"])
        let (tunnel, cipher) = (
            ScriptedTunnel([try hex(vector["ciphertext"])]), NoiseCipher(key: try hex(vector["key"]))
        )
        var session = PhoneSession(over: tunnel, sending: cipher, receiving: cipher)
        let request = Bytes(try hex(vector["message"]).dropFirst())
        #expect(try session.exchange(request, waiter: Waiter()) == request)
        #expect(try tunnel.sent == [hex(vector["ciphertext"])])
    }

    @Test func requestMadeByChromium() throws {
        let theirs = Bytes(try hex(vectors["transport"]?["message"]).dropFirst())
        let map = try #require(CBOR(decoding: Bytes(theirs.dropFirst())))
        var options = CreationOptions(
            relyingParty: RelyingParty(name: ""),
            user: Account(id: try #require(map[3]?["id"]?.bytes).data, name: "a"), challenge: Data())
        options.excludeCredentials = [CredentialDescriptor(id: Data([0, 1, 2, 3]))]
        let request = CreationRequest(
            options, rpID: try #require(map[2]?["id"]?.text), clientDataHash: try #require(map[1]?.bytes))
        #expect(try MakeCredential(request).encoded(for: .android) == theirs)
    }

    @Test func firstMessagesOfPhones() throws {
        for vector in try cases("post_handshake") {
            let info = try PhoneInfo(firstMessage: hex(vector["cbor"]))
            #expect(info.extensions == (vector["made_by"] == "iOS 16" ? [] : ["devicePubKey", "prf"]))
            #expect(info.storesCredentials && info.verifiesUser)
            #expect(info.transports == [.hybrid, .internal])
        }
    }

    @Test func noiseOnCurve25519() throws {
        let vector = try TestData.json("hybrid/noise-knpsk0-25519.json")
        let messages = try #require(vector["messages"]?.array).map {
            (try hex($0["payload"]), try hex($0["ciphertext"]))
        }
        var handshake = try NoiseHandshake(
            identity: x25519Key(hex(vector["init_static"])), ephemeral: x25519Key(hex(vector["init_ephemeral"])),
            preSharedKey: hex(vector["init_psks"]?.array?.first), name: #require(vector["protocol_name"]?.string),
            prologue: hex(vector["init_prologue"]))
        try #require(messages.count == 6)
        #expect(try handshake.writeGreeting(payload: messages[0].0) == messages[0].1)
        #expect(try handshake.readReply(messages[1].1) == messages[1].0)
        #expect(try handshake.hash == hex(vector["handshake_hash"]))
        var (sending, receiving) = try handshake.split()
        for index in [2, 4] {
            #expect(try sending.seal(messages[index].0) == messages[index].1)
            #expect(receiving.open(messages[index + 1].1) == messages[index + 1].0)
        }
    }

    @Test func noiseOnP256() throws {
        let vector = try TestData.json("hybrid/noise-knpsk0-p256-computed.json")
        let invitation = try invitation(secret: hex(vector["qr_secret"]))
        let advert = try #require(
            try Advert(serviceData: hex(vectors["advert"]?["advert"]), key: invitation.advertKey()))
        #expect(try advert.plaintext == hex(vector["advert_plaintext"]))
        #expect(try invitation.preSharedKey(for: advert) == hex(vector["psk"]))
        #expect(try invitation.identity.publicKey == hex(vector["desktop_identity_public"]))

        let handshake = try NoiseHandshake(
            identity: invitation.identity, ephemeral: p256Key(hex(vector["desktop_ephemeral_private"])),
            preSharedKey: invitation.preSharedKey(for: advert))
        let sealed = try #require(vector["transport"]?.array).map { try hex($0["ciphertext"]) }
        try #require(sealed.count == 4)
        let tunnel = ScriptedTunnel([try hex(vector["message_2"]), sealed[1], sealed[3]])
        var session = try PhoneSession(over: tunnel, handshake: handshake, waiter: Waiter())
        for _ in 0..<2 { #expect(try session.exchange([0x04], waiter: Waiter()) == [0x2E]) }
        #expect(try tunnel.sent == [hex(vector["message_1"]), sealed[0], sealed[2]])
    }

    private func x25519Key(_ secret: Bytes) throws -> NoiseKey {
        func withKey<Value>(_ body: (OpaquePointer?) throws -> Value) rethrows -> Value {
            let key = EVP_PKEY_new_raw_private_key_ex(nil, "X25519", nil, secret, secret.count)
            defer { EVP_PKEY_free(key) }
            return try body(key)
        }
        var (publicKey, count) = (Bytes(zeros: 32), 32)
        try withKey { try Crypto.require(EVP_PKEY_get_raw_public_key($0, &publicKey, &count), "read a key") }
        return NoiseKey(publicKey: publicKey) { peer in
            withKey { key in
                let other = EVP_PKEY_new_raw_public_key_ex(nil, "X25519", nil, peer, peer.count)
                let context = EVP_PKEY_CTX_new(key, nil)
                defer {
                    EVP_PKEY_CTX_free(context)
                    EVP_PKEY_free(other)
                }
                var (shared, count) = (Bytes(zeros: 32), 32)
                guard EVP_PKEY_derive_init(context) == 1, EVP_PKEY_derive_set_peer(context, other) == 1,
                    EVP_PKEY_derive(context, &shared, &count) == 1
                else { return nil }
                return shared
            }
        }
    }
}
