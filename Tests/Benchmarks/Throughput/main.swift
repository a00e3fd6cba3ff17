// The library's half of `make bench`: `Throughput CASE N` runs one case and prints its rate a second.
import FoundationEssentials
import KeywayVirtual

/// How often `work` runs in a second, after a warm-up.
func rate(of work: () async throws -> Void) async throws -> Double {
    var rate = 0.0
    for duration in [Duration.milliseconds(200), .seconds(1)] {
        var count = 0.0
        let start = ContinuousClock.now
        while start.duration(to: .now) < duration {
            try await work()
            count += 1
        }
        rate = count / (start.duration(to: .now) / .seconds(1))
    }
    return rate
}

/// A key with one ES256 credential, which is the last of `listLength` in the request.
struct Scene {
    let client: WebAuthnClient
    let registration: VerifiedRegistration
    let request: RequestOptions
    let verifier: Verifier

    init(listLength: Int = 1) async throws {
        struct Nobody: UserInteraction {}
        client = try WebAuthnClient(
            origin: "https://example.com", sources: [.virtual(VirtualKey())], interaction: Nobody())
        verifier = try Verifier(relyingPartyID: "example.com")
        let challenge = try Crypto.random(32).data
        let user = Account(id: Data([1]), name: "alice")
        let made = try await client.register(
            CreationOptions(relyingParty: RelyingParty(name: "Example"), user: user, challenge: challenge))
        registration = try verifier.verify(made, challenge: challenge)
        let others = try (1..<listLength).map { _ in CredentialDescriptor(id: try Crypto.random(32).data) }
        request = RequestOptions(challenge: challenge, allowCredentials: others + [made.descriptor])
    }
}

func measure(_ name: String, size: Int) async throws -> Double {
    switch name {
    case "assert":
        return try await withThrowingTaskGroup { group in
            for _ in 0..<size {
                group.addTask {
                    let scene = try await Scene()
                    return try await rate { _ = try await scene.client.assert(scene.request) }
                }
            }
            return try await group.reduce(0, +)
        }
    case "list":
        let scene = try await Scene(listLength: size)
        let document = scene.request.json()
        return try await rate { _ = try await scene.client.assert(RequestOptions(json: document)) }
    case "document":
        let filler = Array(repeating: #"{"a":[1,"two",null]}"#, count: size).joined(separator: ",")
        let document = Data(#"{"challenge":"AAAA","unknown":[\#(filler)]}"#.utf8)
        return try await rate { _ = try RequestOptions(json: document) }
    case "verify":
        let scene = try await Scene()
        let document = try await scene.client.assert(scene.request).json()
        return try await rate {
            _ = try scene.verifier.verify(
                AuthenticationResponse(json: document), options: scene.request, credential: scene.registration)
        }
    default:
        throw KeywayError(.invalidInput, "the cases are assert CLIENTS, list LENGTH, document ENTRIES and verify 1")
    }
}

let arguments = CommandLine.arguments.dropFirst()
print(try await measure(arguments.first ?? "", size: max(arguments.last.flatMap { Int($0) } ?? 1, 1)))
