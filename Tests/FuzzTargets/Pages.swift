import KeywayWebAuthn

extension FuzzTarget {
    /// HTML pages and scripts that hold options, and their forms.
    static let pages = FuzzTarget(
        name: "pages",
        seeds: { samplePages.map { Bytes($0.utf8) } },
        check: { input in
            let reading = OptionsDocument.Reading(pick: 1)
            guard
                let document = try unlessRefused({
                    try OptionsDocument(parsing: input, expecting: nil, reading: reading)
                })
            else { return false }
            _ = try unlessRefused { try CreationOptions(document) }
            _ = try unlessRefused { try RequestOptions(document) }
            guard let page = document.page else { return true }
            for form in page.forms {
                let source = "https://example.com/a/b?c"
                guard let address = try unlessRefused({ try page.address(of: form, from: source) }) else { continue }
                try require(address.utf8.starts(with: "https://example.com/".utf8), "a form's address is on the origin")
                try require(address.utf8.allSatisfy { $0 > 0x20 && $0 < 0x7F }, "a form's address is one ASCII word")
            }
            return true
        })
}

private let samplePages = [
    """
    <!DOCTYPE html><title>Sign in</title><base href="/app/"><meta name="csrf-token" content="a+b"><!-- <form> -->
    <form id=f action="../finish?a=1&amp;b=2" data-auth="&lbrace;&quot;challenge&quot;&colon;&quot;AQID&quot;,
    &quot;rpId&quot;:&quot;example.com&quot;}"><input type=hidden name=code><textarea name=t></textarea></form>
    """,
    """
    <form action="https://example.com/finish"></form><form><input type="hidden" name="authn_use_chk" value="AQID"></form>
    <script>let isUserIdentified = true
    let challenge = "AQID"; let rpId = 'example.com'; let createTimeout = 60;</script>
    """,
    """
    <script type=module>const input = { challenge : 'AQID', userid : 'AQ', username : 'a', rpEntityName : 'b',
    signatureAlgorithms : [-7,-257,], requireResidentKey : 'Yes', excludeCredentialIds : 'AQ,Ag' };</script>
    """,
    #"""
    a = b.replace(/['{]/g, `x`); /* { */ get({publicKey: {challenge: Uint8Array.from(atob('AQID'), f).buffer,
    allowCredentials: [{id: new Uint8Array([1, 2])}]}}); JSON.parse('{\u0022challenge\x22: "AQ", "rpId": "a"}')
    """#,
]
