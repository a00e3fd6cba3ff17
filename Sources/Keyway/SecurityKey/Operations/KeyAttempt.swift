/// What is asked of an open security key, and how far that has got. Making one is the silent first step.
protocol KeyOperation: Sendable {
    associatedtype Value: Sendable

    var readiness: Readiness { get }
    /// Asks for the touch that chooses this key. A request that needs only a touch is signed in this step.
    mutating func waitToBeChosen(on session: isolated KeySession) throws -> ChoiceResult
    func perform(on session: isolated KeySession) async throws -> Value
}

/// An attempt on a security key. It runs on its session's thread, and keeps the key open from step to step.
actor KeyAttempt<Operation: KeyOperation>: Attempt {
    private let session: KeySession
    private let plan: @Sendable (isolated KeySession) throws -> Operation
    private var operation: Operation?

    nonisolated var unownedExecutor: UnownedSerialExecutor { session.unownedExecutor }

    init(
        on key: SecurityKey, in ceremony: Ceremony, plan: @escaping @Sendable (isolated KeySession) throws -> Operation
    ) throws {
        (session, self.plan) = (try KeySession(key, ceremony: ceremony), plan)
    }

    func prepare() async throws -> Readiness { try await prepared().readiness }

    func waitToBeChosen() async throws -> ChoiceResult {
        do {
            let (next, result) = try await session.run { [operation = try await prepared()] session in
                var next = operation
                let result = try next.waitToBeChosen(on: session)
                return (next, result)
            }
            operation = next
            return result
        } catch let error as KeywayError where error.fact == .refusedVerification {
            return .needsMore(try await prepareAnew())
        }
    }

    func perform(isPINRetry: Bool) async throws -> Operation.Value {
        do {
            return try await session.run { [operation = try await prepared()] session in
                session.wasPINGiven = isPINRetry
                return try await operation.perform(on: session)
            }
        } catch let error as KeywayError where error.fact == .refusedVerification {
            if try await prepareAnew().needsOnlyTouch { _ = try await waitToBeChosen() }
            return try await perform(isPINRetry: isPINRetry)
        }
    }

    func close() async -> Bool {
        await session.close()
        return await session.wasPINGiven
    }

    nonisolated func interrupt() { session.stop.raise() }

    /// Plans again, for a key that has turned out to do less than it stated.
    private func prepareAnew() async throws -> Readiness {
        operation = nil
        return try await prepare()
    }

    private func prepared() async throws -> Operation {
        let operation = if let operation { operation } else { try await session.run { [plan] in try plan($0) } }
        self.operation = operation
        return operation
    }
}

extension SecurityKey: Authenticator {
    package func attempt(_ request: CreationRequest, in ceremony: Ceremony) throws -> any Attempt<CreationResult> {
        try KeyAttempt(on: self, in: ceremony) { try RegistrationOperation(request, on: $0) }
    }

    package func attempt(_ request: AssertionRequest, in ceremony: Ceremony) throws -> any Attempt<AssertionResult> {
        try KeyAttempt(on: self, in: ceremony) { try AssertionOperation(request, on: $0) }
    }
}
