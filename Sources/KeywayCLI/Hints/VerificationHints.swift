import KeywayWebAuthn

extension VerificationAdvice: CommandLineAdvice {
    var hint: String {
        switch self {
        case .listOrigin: "if that origin is one of the site's own, name it with --origin"
        case .allowCrossOrigin: "add --allow-cross-origin if the site is meant to be embedded"
        case .checkAtAnotherTime: "check the clock; keyway verify --at TIME checks something old as at that time"
        case .updateMetadata: "if the model is new, get a newer BLOB, such as with keyway metadata update"
        case .giveMetadataRoot:
            "install the package ca-certificates, or name the BLOB's root: keyway metadata update --root FILE, or "
                + "keyway verify --metadata-root FILE"
        case .downloadMetadataAgain: text
        case .renewMetadata:
            "get the latest, such as with keyway metadata update; --at TIME checks something old as at that time"
        case .giveRevocationList:
            "try again later, or put the BLOB's root and that list in a PEM file, and name it with --root FILE"
        }
    }
}
