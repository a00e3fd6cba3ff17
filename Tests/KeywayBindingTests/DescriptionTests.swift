import Foundation
import KeywayBinding
import Testing

/// Ping's samples print `localizedDescription`, which comes with Foundation.
@Test func errorsDescribeThemselvesAsOniOS() {
    let error: any Error = DeviceBindingStatus.clientNotRegistered
    #expect(error.localizedDescription == DeviceBindingStatus.clientNotRegistered.errorMessage)
}
