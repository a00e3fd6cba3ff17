/// The verifier's remedies that a front end may put in its own words.
package enum VerificationAdvice: Advice {
    case listOrigin
    case allowCrossOrigin
    case checkAtAnotherTime
    case updateMetadata
    case giveMetadataRoot
    case downloadMetadataAgain
    case renewMetadata
    case giveRevocationList

    package var text: String {
        switch self {
        case .listOrigin: "if that origin is one of the site's own, add it to the verifier's origins"
        case .allowCrossOrigin: "allow cross-origin responses if the site is meant to be embedded"
        case .checkAtAnotherTime: "check the clock; to verify something old, give the time at which it was made"
        case .updateMetadata: "if the model is new, download the metadata again"
        case .giveMetadataRoot: "install the package ca-certificates, or give the root that the BLOB should lead to"
        case .downloadMetadataAgain: "download it again from FIDO"
        case .renewMetadata: "download the metadata again; to verify something old, give the time at which it was made"
        case .giveRevocationList: "try again later, or give the BLOB's root together with that list, in PEM"
        }
    }
}
