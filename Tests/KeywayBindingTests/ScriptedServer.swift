import KeywayBinding
import TestSupport

extension LoopbackServer.Reply {
    static let success = ok(#"{"tokenId":"secret-token","successUrl":"/"}"#)
    /// A success after which Keyway cannot ask for the list of devices.
    static let successWithoutSession = ok(#"{"successUrl":"/"}"#)
    static let refusal = ok(#"{"code":401,"message":"Login failure"}"#, status: 401)
    static let signing = ok(
        Rig.step("DeviceSigningVerifier", ["userId": ""], inputs: ["jws", "clientError"]).description)

    static func binding(_ type: String = "NONE", user: String = "alice") -> Self {
        let outputs: [String: JSONValue] = [
            "userId": "id=\(user)", "username": "\(user)", "authenticationType": "\(type)",
        ]
        return ok(
            Rig.step("DeviceBinding", outputs, inputs: ["jws", "deviceName", "deviceId", "clientError"]).description)
    }
}

extension LoopbackServer {
    func journey(keys: KeyAccess = KeyAccess(sources: [])) -> Journey {
        Journey.createJourney { ($0.serverUrl, $0.keys) = ("http://localhost:\(port)/am", keys) }
    }
}
