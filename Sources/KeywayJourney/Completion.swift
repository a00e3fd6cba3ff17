/// Waits for an iOS-style completion handler. One that is called twice does no harm, nor one that is never called,
/// since cancelling the task ends the wait.
package func completion<Value: Sendable>(of start: (@escaping @Sendable (Value?) -> Void) -> Void) async throws
    -> Value?
{
    let (answers, sink) = AsyncStream<Value?>.makeStream()
    start { sink.yield($0) }
    for await answer in answers { return answer }
    throw KeywayError.cancelled
}
