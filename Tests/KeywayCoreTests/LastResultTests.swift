import KeywayCore
import Testing

@Test func aResultIsComputedAgainOnlyForAnotherArgument() {
    let last = LastResult<Int, String>()
    var computed: [Int] = []
    let results = [1, 1, 2, 2, 1].map { number in
        last.value(for: number) {
            computed.append(number)
            return String(number)
        }
    }
    #expect(results == ["1", "1", "2", "2", "1"])
    #expect(computed == [1, 2, 1])
}

@Test func aFailureIsNotKept() {
    let last = LastResult<Int, String>()
    #expect(throws: KeywayError.cancelled) { try last.value(for: 1) { throw KeywayError.cancelled } }
    #expect(last.value(for: 1) { "later" } == "later")
}
