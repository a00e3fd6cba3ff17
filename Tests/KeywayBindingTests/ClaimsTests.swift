import Foundation
import KeywayBinding
import TestSupport
import Testing

@Test func claimsFromJSONSerializationKeepTheirTypes() async throws {
    let text = """
        {"one":1,"zero":0,"yes":true,"no":false,"price":12.5,"third":0.30000000000000004,"nothing":null,
         "big":18446744073709551615,"deep":{"list":[0,1,true,"1",-1]}}
        """
    let rig = try Rig()
    try await rig.bind()
    let claims = try #require(try JSONSerialization.jsonObject(with: Data(text.utf8)) as? [String: Any])
    let signed = try await rig.sign { $0.claims = claims }.claims
    for (name, value) in try #require(JSONValue(parsing: Data(text.utf8)).dictionary) {
        #expect(signed[name] == value, "\(name)")
    }
}

@Test func claimsOfEverySwiftNumberType() async throws {
    let rig = try Rig()
    try await rig.bind()
    let values: [Any] = [UInt8(1), Float(0.1), Decimal(string: "12.25") as Any, AnyHashable(1), Int?.none as Any, true]
    #expect(try await rig.sign { $0.claims = ["all": values] }.claims["all"] == [1, 0.1, 12.25, 1, .null, true])
    #expect(await status { try await rig.sign { $0.claims = ["x": Double.nan] } } == .invalidCustomClaims)
}
