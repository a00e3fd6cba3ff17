/// What every virtual key and `Passkey` attests with. The signing key is public, so an attestation proves nothing outside a test.
///
/// The certificates are fixed, so that a server under test can be given the root once. They are ECDSA P-256, valid
/// from 2000 to 2099, and the root's private key was not kept.
package enum TestAttestation {
    package static let aaguid = Bytes("keyway-virtual-1".utf8)

    /// The key of all three certificates below the root.
    package static func signingKey() throws -> PrivateKey {
        let scalar = try Crypto.sha256(Bytes("Keyway virtual key: test attestation".utf8))
        guard let key = PrivateKey(.p256, rawValue: scalar) else { throw Crypto.failure("load the attestation key") }
        return key
    }

    package static let rootPEM = """
        -----BEGIN CERTIFICATE-----
        MIIBzTCCAXSgAwIBAgIBATAKBggqhkjOPQQDAjBMMQswCQYDVQQGEwJaWjEPMA0G
        A1UECgwGS2V5d2F5MSwwKgYDVQQDDCNLZXl3YXkgVmlydHVhbCBLZXkgUm9vdCAo
        VEVTVCBPTkxZKTAgFw0wMDAxMDEwMDAwMDBaGA8yMDk5MTIzMTAwMDAwMFowTDEL
        MAkGA1UEBhMCWloxDzANBgNVBAoMBktleXdheTEsMCoGA1UEAwwjS2V5d2F5IFZp
        cnR1YWwgS2V5IFJvb3QgKFRFU1QgT05MWSkwWTATBgcqhkjOPQIBBggqhkjOPQMB
        BwNCAAQCSV0+Fh+XF1d7S8CAUM5uMyQERUsnCMZtzekeUW8yFQi0eS1deBBxYciW
        MHUJmRANfVEpG9RP5l4JCgbNjjE5o0UwQzASBgNVHRMBAf8ECDAGAQH/AgEAMA4G
        A1UdDwEB/wQEAwIBBjAdBgNVHQ4EFgQUNYV2iabfFKImFxZVtRcSbuo8tpwwCgYI
        KoZIzj0EAwIDRwAwRAIgPdZbv1zzee2xQhH9Ap0Hl/c1eB9NZ599whoHG1W/F3sC
        IHn64tkf91fE7M6Hzt9WIj6pCpWtnjeiI01+67Gg6gxh
        -----END CERTIFICATE-----

        """

    /// Names the AAGUID.
    package static let certificate = der(
        """
        MIIB7zCCAZagAwIBAgIBAjAKBggqhkjOPQQDAjBMMQswCQYDVQQGEwJaWjEPMA0G
        A1UECgwGS2V5d2F5MSwwKgYDVQQDDCNLZXl3YXkgVmlydHVhbCBLZXkgUm9vdCAo
        VEVTVCBPTkxZKTAgFw0wMDAxMDEwMDAwMDBaGA8yMDk5MTIzMTAwMDAwMFowXzEL
        MAkGA1UEBhMCWloxDzANBgNVBAoMBktleXdheTEiMCAGA1UECwwZQXV0aGVudGlj
        YXRvciBBdHRlc3RhdGlvbjEbMBkGA1UEAwwSS2V5d2F5IFZpcnR1YWwgS2V5MFkw
        EwYHKoZIzj0CAQYIKoZIzj0DAQcDQgAEGP3FwmjXW0oS36QqsheYKAJjKgK981YQ
        L7LiYGFkofmFlFoHhdFe3zpiQyElLFTXoEyTyqmY3KFeyC352LNx1KNUMFIwDAYD
        VR0TAQH/BAIwADAfBgNVHSMEGDAWgBQ1hXaJpt8UoiYXFlW1FxJu6jy2nDAhBgsr
        BgEEAYLlHAEBBAQSBBBrZXl3YXktdmlydHVhbC0xMAoGCCqGSM49BAMCA0cAMEQC
        IBD2EgD1WANUlfeqeIX3SsTMLh3Ug+mOvpMwNPYNOi9vAiBCmxfKPjwx0oYqemd5
        RgVsi9MIT28mjEKF3yUMXM8aMg==
        """)

    /// Names the AAGUID and the serial number 1.
    package static let enterpriseCertificate = der(
        """
        MIICDTCCAbSgAwIBAgIBAzAKBggqhkjOPQQDAjBMMQswCQYDVQQGEwJaWjEPMA0G
        A1UECgwGS2V5d2F5MSwwKgYDVQQDDCNLZXl3YXkgVmlydHVhbCBLZXkgUm9vdCAo
        VEVTVCBPTkxZKTAgFw0wMDAxMDEwMDAwMDBaGA8yMDk5MTIzMTAwMDAwMFowaTEL
        MAkGA1UEBhMCWloxDzANBgNVBAoMBktleXdheTEiMCAGA1UECwwZQXV0aGVudGlj
        YXRvciBBdHRlc3RhdGlvbjElMCMGA1UEAwwcS2V5d2F5IFZpcnR1YWwgS2V5LCBz
        ZXJpYWwgMTBZMBMGByqGSM49AgEGCCqGSM49AwEHA0IABBj9xcJo11tKEt+kKrIX
        mCgCYyoCvfNWEC+y4mBhZKH5hZRaB4XRXt86YkMhJSxU16BMk8qpmNyhXsgt+diz
        cdSjaDBmMAwGA1UdEwEB/wQCMAAwHwYDVR0jBBgwFoAUNYV2iabfFKImFxZVtRcS
        buo8tpwwIQYLKwYBBAGC5RwBAQQEEgQQa2V5d2F5LXZpcnR1YWwtMTASBgsrBgEE
        AYLlHAEBAgQDBAEBMAoGCCqGSM49BAMCA0cAMEQCIFvvqlNlMugfNPXQcMuIcQ09
        Hx4PaXIuPQr5T2DM6MuEAiBwD37yhyv6LqvudZ4Zutwh3jdgYRA3MViAp0R+FOW1
        pg==
        """)

    /// Names no AAGUID, because U2F has none.
    package static let u2fCertificate = der(
        """
        MIIB0TCCAXegAwIBAgIBBDAKBggqhkjOPQQDAjBMMQswCQYDVQQGEwJaWjEPMA0G
        A1UECgwGS2V5d2F5MSwwKgYDVQQDDCNLZXl3YXkgVmlydHVhbCBLZXkgUm9vdCAo
        VEVTVCBPTkxZKTAgFw0wMDAxMDEwMDAwMDBaGA8yMDk5MTIzMTAwMDAwMFowYzEL
        MAkGA1UEBhMCWloxDzANBgNVBAoMBktleXdheTEiMCAGA1UECwwZQXV0aGVudGlj
        YXRvciBBdHRlc3RhdGlvbjEfMB0GA1UEAwwWS2V5d2F5IFZpcnR1YWwgVTJGIEtl
        eTBZMBMGByqGSM49AgEGCCqGSM49AwEHA0IABBj9xcJo11tKEt+kKrIXmCgCYyoC
        vfNWEC+y4mBhZKH5hZRaB4XRXt86YkMhJSxU16BMk8qpmNyhXsgt+dizcdSjMTAv
        MAwGA1UdEwEB/wQCMAAwHwYDVR0jBBgwFoAUNYV2iabfFKImFxZVtRcSbuo8tpww
        CgYIKoZIzj0EAwIDSAAwRQIhAK5CTH0KqBfYRUl9gCrCpM4oz3HBHNNJs/IZrpSm
        EZGRAiB58qQ0L7XtUeSvQfoaVCoZuUP8/ShCFNj8SX9MJI6q9Q==
        """)

    private static func der(_ lines: String) -> Bytes {
        Bytes(base64: String(decoding: lines.utf8.filter { $0 != UInt8(ascii: "\n") }, as: UTF8.self)) ?? []
    }
}
