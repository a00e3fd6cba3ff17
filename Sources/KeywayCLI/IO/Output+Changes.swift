import KeywayJourney

extension Output {
    /// Runs `print`, which writes the result of a change that has been made. If it cannot, the error ends with `change`,
    /// so that nobody takes the failure for "nothing happened".
    func after(_ change: String, print: (Output) throws -> Void) throws {
        do { try print(self) } catch { throw KeywayError(error).noting([change]) }
    }
}
