/// What every virtual key attests with. The signing key is public, so an attestation proves nothing outside a test.
///
/// The certificates are fixed, so that a server under test can be given the root once. They are ECDSA P-256, valid
/// from 2000 to 2099, and the root's private key was not kept.
enum Attestation {
    static let aaguid: Bytes = [
        0x6B, 0x65, 0x79, 0x77, 0x61, 0x79, 0x40, 0x76, 0xA9, 0x72, 0x74, 0x75, 0x61, 0x6C, 0x6B, 0x79,
    ]

    /// The key of all three certificates below the root.
    static func signingKey() throws -> PrivateKey {
        let scalar = try Crypto.sha256(Bytes("Keyway virtual key: test attestation".utf8))
        guard let key = PrivateKey(.p256, rawValue: scalar) else { throw Crypto.failure("load the attestation key") }
        return key
    }

    static let rootPEM = """
        -----BEGIN CERTIFICATE-----
        MIIBzjCCAXSgAwIBAgIBATAKBggqhkjOPQQDAjBMMQswCQYDVQQGEwJaWjEPMA0G
        A1UECgwGS2V5d2F5MSwwKgYDVQQDDCNLZXl3YXkgVmlydHVhbCBLZXkgUm9vdCAo
        VEVTVCBPTkxZKTAgFw0wMDAxMDEwMDAwMDBaGA8yMDk5MTIzMTAwMDAwMFowTDEL
        MAkGA1UEBhMCWloxDzANBgNVBAoMBktleXdheTEsMCoGA1UEAwwjS2V5d2F5IFZp
        cnR1YWwgS2V5IFJvb3QgKFRFU1QgT05MWSkwWTATBgcqhkjOPQIBBggqhkjOPQMB
        BwNCAAQdd8X5YEnUP25ImRFTes3D6RzaCTdMbNp0aJnX+oPtvb5lLZB8jjbeCHSA
        J0l4jEC7a4L9tvuJzhu18hRqxE4lo0UwQzASBgNVHRMBAf8ECDAGAQH/AgEAMA4G
        A1UdDwEB/wQEAwIBBjAdBgNVHQ4EFgQUkFcAef2AlsTJapmsB6BbtMHQmB4wCgYI
        KoZIzj0EAwIDSAAwRQIgd8ohjP/pu8ZppaQq03wQHbqIgFegHYbYPAdST+FBc7YC
        IQCIECA+dBH/wci8VwEp01b1sEW0hmIwoPECHab3Mbs/zA==
        -----END CERTIFICATE-----

        """

    /// Names the AAGUID.
    static let certificate = der(
        """
        MIIB8DCCAZagAwIBAgIBAjAKBggqhkjOPQQDAjBMMQswCQYDVQQGEwJaWjEPMA0G
        A1UECgwGS2V5d2F5MSwwKgYDVQQDDCNLZXl3YXkgVmlydHVhbCBLZXkgUm9vdCAo
        VEVTVCBPTkxZKTAgFw0wMDAxMDEwMDAwMDBaGA8yMDk5MTIzMTAwMDAwMFowXzEL
        MAkGA1UEBhMCWloxDzANBgNVBAoMBktleXdheTEiMCAGA1UECwwZQXV0aGVudGlj
        YXRvciBBdHRlc3RhdGlvbjEbMBkGA1UEAwwSS2V5d2F5IFZpcnR1YWwgS2V5MFkw
        EwYHKoZIzj0CAQYIKoZIzj0DAQcDQgAEGP3FwmjXW0oS36QqsheYKAJjKgK981YQ
        L7LiYGFkofmFlFoHhdFe3zpiQyElLFTXoEyTyqmY3KFeyC352LNx1KNUMFIwDAYD
        VR0TAQH/BAIwADAfBgNVHSMEGDAWgBSQVwB5/YCWxMlqmawHoFu0wdCYHjAhBgsr
        BgEEAYLlHAEBBAQSBBBrZXl3YXlAdqlydHVhbGt5MAoGCCqGSM49BAMCA0gAMEUC
        IQCvi/Zinu6bgl0tYT+LidT5WoW/ZlI8X7yyNLA+Gm2v1AIgcUeL23PToxzE21kQ
        8osawIVyXwx5L/DWPOpVP0bZ6bc=
        """)

    /// Names the AAGUID and the serial number 1.
    static let enterpriseCertificate = der(
        """
        MIICDjCCAbSgAwIBAgIBAzAKBggqhkjOPQQDAjBMMQswCQYDVQQGEwJaWjEPMA0G
        A1UECgwGS2V5d2F5MSwwKgYDVQQDDCNLZXl3YXkgVmlydHVhbCBLZXkgUm9vdCAo
        VEVTVCBPTkxZKTAgFw0wMDAxMDEwMDAwMDBaGA8yMDk5MTIzMTAwMDAwMFowaTEL
        MAkGA1UEBhMCWloxDzANBgNVBAoMBktleXdheTEiMCAGA1UECwwZQXV0aGVudGlj
        YXRvciBBdHRlc3RhdGlvbjElMCMGA1UEAwwcS2V5d2F5IFZpcnR1YWwgS2V5LCBz
        ZXJpYWwgMTBZMBMGByqGSM49AgEGCCqGSM49AwEHA0IABBj9xcJo11tKEt+kKrIX
        mCgCYyoCvfNWEC+y4mBhZKH5hZRaB4XRXt86YkMhJSxU16BMk8qpmNyhXsgt+diz
        cdSjaDBmMAwGA1UdEwEB/wQCMAAwHwYDVR0jBBgwFoAUkFcAef2AlsTJapmsB6Bb
        tMHQmB4wIQYLKwYBBAGC5RwBAQQEEgQQa2V5d2F5QHapcnR1YWxreTASBgsrBgEE
        AYLlHAEBAgQDBAEBMAoGCCqGSM49BAMCA0gAMEUCIQCQfAa2kbmoGA8xXYZPNA7B
        jffgnRZzyKVEgRwpFhZwrQIgdyLWRgxcSE4ou3pLZ0xlMsqPQ30rtqfQrN9xxZmI
        vDE=
        """)

    /// Names no AAGUID, because U2F has none.
    static let u2fCertificate = der(
        """
        MIIB0TCCAXegAwIBAgIBBDAKBggqhkjOPQQDAjBMMQswCQYDVQQGEwJaWjEPMA0G
        A1UECgwGS2V5d2F5MSwwKgYDVQQDDCNLZXl3YXkgVmlydHVhbCBLZXkgUm9vdCAo
        VEVTVCBPTkxZKTAgFw0wMDAxMDEwMDAwMDBaGA8yMDk5MTIzMTAwMDAwMFowYzEL
        MAkGA1UEBhMCWloxDzANBgNVBAoMBktleXdheTEiMCAGA1UECwwZQXV0aGVudGlj
        YXRvciBBdHRlc3RhdGlvbjEfMB0GA1UEAwwWS2V5d2F5IFZpcnR1YWwgVTJGIEtl
        eTBZMBMGByqGSM49AgEGCCqGSM49AwEHA0IABBj9xcJo11tKEt+kKrIXmCgCYyoC
        vfNWEC+y4mBhZKH5hZRaB4XRXt86YkMhJSxU16BMk8qpmNyhXsgt+dizcdSjMTAv
        MAwGA1UdEwEB/wQCMAAwHwYDVR0jBBgwFoAUkFcAef2AlsTJapmsB6BbtMHQmB4w
        CgYIKoZIzj0EAwIDSAAwRQIgbBHUIa0iCRkhW70SrXV8US+ia5s/222c8dCe26W/
        teQCIQC9B3l8ItWbGmdIoX0jLHb+lS3EQPa7XaWIMtt6CetpEw==
        """)

    private static func der(_ lines: String) -> Bytes {
        Bytes(base64: String(decoding: lines.utf8.filter { $0 != UInt8(ascii: "\n") }, as: UTF8.self)) ?? []
    }
}
