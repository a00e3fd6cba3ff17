import FoundationEssentials
import KeywayOAuth

/// The options with which `journey login` and `okta login` go on to OAuth tokens.
enum OAuthOption {
    static let clientID = Option("client-id", "ID", "Get OAuth tokens for this public client")
    static let redirectURI = Option(
        "redirect-uri", "URI", "With --client-id: a redirect URI that the client has registered. Nothing listens there")
    static let scope = Option("scope", "SCOPES", "With --client-id: the scopes to ask for, separated by spaces")
    static let output = Option(
        "output", "FILE", "Write the result to this file, with mode 0600. It replaces only an earlier sign-in")

    static let all = [clientID, redirectURI, scope, output]
}

extension Invocation {
    /// The client that the options name, if they name one. `extra` is the command's own option that needs a client.
    func oauthClient(alsoNeededBy extra: Option) throws -> (id: String, redirectURI: String, scopes: [String]?)? {
        guard let id = self[OAuthOption.clientID] else {
            if let stray = [OAuthOption.redirectURI, OAuthOption.scope, extra].first(where: has) {
                throw usageError("--\(stray.name) goes with --client-id")
            }
            return nil
        }
        guard let redirectURI = self[OAuthOption.redirectURI], URL(string: redirectURI)?.scheme != nil else {
            throw usageError("--client-id needs --redirect-uri, with a whole URI that the client has registered")
        }
        let scopes = self[OAuthOption.scope]?.split { $0.isWhitespace || $0 == "," }.map(String.init)
        guard !id.isEmpty, scopes?.isEmpty != true else { throw usageError("--client-id and --scope cannot be empty") }
        return (id, redirectURI, scopes)
    }
}
