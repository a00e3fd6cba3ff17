import FuzzTargets
import KeywayCore
import Testing

/// A quick and repeatable run of each fuzz target. One at a time, since other tests share the processor.
@Suite(.serialized) struct MutationTests {
    static let rounds = 400

    @Test(arguments: FuzzTarget.all)
    func propertiesHoldForChangedSeeds(target: FuzzTarget) async throws {
        let (accepted, broken) = try await WorkerThread.run { _ in
            let seeds = try target.seeds()
            var mutator = Mutator(seed: 1)
            var (accepted, broken): (Int, [String]) = (0, [])
            for round in 0..<Self.rounds {
                var input = seeds[round % seeds.count]
                for _ in 0..<round / seeds.count % 4 { input = mutator.mutate(input) }
                do {
                    if try target.check(input), !seeds.contains(input) { accepted += 1 }
                } catch {
                    broken.append("\(error) for \(input.hex)")
                }
            }
            return (accepted, broken)
        }
        #expect(broken.first == nil)
        #expect(accepted > 0, "no changed input got far enough for the properties of a result to be checked")
    }
}
