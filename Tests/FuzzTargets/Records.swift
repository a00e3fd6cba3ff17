import FoundationEssentials
import KeywayCheck
import KeywayVault

extension FuzzTarget {
    /// What users keep and bring back: a file of `keyway secret`, and a passkey's record.
    static let records = FuzzTarget(
        name: "records",
        seeds: {
            let secret = """
                {"format":"keyway-secret","version":1,"salt":"c2FsdA","keys":[{"name":"drawer","added":"2027-01-02",
                "verified":true,"credential":"AQID","nonce":"BAUGBwgJCgsMDQ4P","sealed":"EBES"}]}
                """
            let options = CreationOptions(
                relyingParty: RelyingParty(name: "Example"), user: Account(id: Data([1]), name: "alice"),
                challenge: Data([2]))
            let (passkey, _) = try Passkey.create(options, origin: Origin("https://example.com"))
            return [Bytes(secret.utf8), try passkey.json().octets]
        },
        check: { input in
            let secret = try unlessRefused { try SealedSecret(input, name: "the file") }
            if let secret {
                let again = try SealedSecret(secret.contents, name: "the file")
                try require(again.salt == secret.salt && again.slots == secret.slots, "a rewrite keeps every key")
            }
            let passkey = try unlessRefused { try Passkey(json: input.data) }
            if let passkey {
                let again = try Passkey(json: passkey.json())
                try require(again.id == passkey.id && again.signCount == passkey.signCount, "a record is all the state")
            }
            return secret != nil || passkey != nil
        })
}
