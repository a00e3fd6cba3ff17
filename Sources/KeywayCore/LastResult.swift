/// Keeps the latest result of a pure function, for one that is costly and mostly gets the same argument again.
@usableFromInline
package final class LastResult<Argument: Equatable & Sendable, Value: Sendable>: Sendable {
    @usableFromInline let last = Locked<(argument: Argument, value: Value)?>(nil)

    package init() {}

    /// The kept result if it is for `argument`, and otherwise that of `compute`, which is then kept.
    ///
    /// It is inlinable because comparing arguments of an unknown type would cost more than most results save.
    @inlinable package func value(for argument: Argument, compute: () throws -> Value) rethrows -> Value {
        if let known = last.value, known.argument == argument { return known.value }
        let value = try compute()
        last.withLock { $0 = (argument, value) }
        return value
    }
}
