import KeywayCore

/// Something that reads bytes from outside, and what must hold whatever they are.
package struct FuzzTarget: Sendable, CustomStringConvertible {
    package static let all: [FuzzTarget] = [
        .responses, .options, .decode, .framing, .commands, .replies, .journey, .okta, .hybrid, .remote, .attestations,
        .metadata, .pages, .lines, .records,
    ]

    package let name: String
    /// Good inputs, for mutation to start from.
    package let seeds: @Sendable () throws -> [Bytes]
    /// Throws if a property is broken. It blocks. The result says whether any reader accepted the input.
    package let check: @Sendable (Bytes) throws -> Bool

    package var description: String { name }
}

struct BrokenProperty: Error {
    let property: String
}

func require(_ holds: Bool, _ property: String) throws {
    if !holds { throw BrokenProperty(property: property) }
}

func require<Value>(_ value: Value?, _ property: String) throws -> Value {
    guard let value else { throw BrokenProperty(property: property) }
    return value
}

/// Nil if `read` refuses its input. Bad input must give a `KeywayError` that is safe to print, and nothing else.
func unlessRefused<Value>(_ read: () throws -> Value) throws -> Value? {
    do {
        return try read()
    } catch let error as KeywayError {
        try require(!error.message.isEmpty && error.description.isPrintable, "an error is one printable line")
        try require(error.code != .system, "bad input is not blamed on the system: \(error)")
        return nil
    }
}

/// libFuzzer calls a target synchronously.
func blocking<Value: Sendable>(_ work: @escaping @Sendable () async throws -> Value) throws -> Value {
    let (done, outcome) = (try Wakeup(), Locked<Result<Value, any Error>?>(nil))
    Task {
        let result: Result<Value, any Error>
        do { result = .success(try await work()) } catch { result = .failure(error) }
        outcome.withLock { $0 = result }
        done.raise()
    }
    try Waiter().wait(for: done.descriptor)
    return try require(outcome.value, "the task has ended").get()
}

extension String {
    var isPrintable: Bool { !unicodeScalars.contains { $0.properties.generalCategory == .control } }
}
