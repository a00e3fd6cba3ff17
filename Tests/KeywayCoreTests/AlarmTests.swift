import KeywayCore
import Testing

@Test(.timeLimit(.minutes(1))) func alarmsRingWhenDueUnlessCancelled() async {
    let (rung, ring) = AsyncStream<(delay: Duration, elapsed: Duration)>.makeStream()
    let start = ContinuousClock.now
    func alarm(after delay: Duration) -> Alarm {
        Alarm(at: start + delay) { ring.yield((delay, start.duration(to: .now))) }
    }
    alarm(after: .seconds(1)).cancel()
    let delays: Set<Duration> = [.seconds(-1), .milliseconds(20), .milliseconds(1200)]
    let alarms = delays.map(alarm)
    defer { for alarm in alarms { alarm.cancel() } }

    var heard: Set<Duration> = []
    for await (delay, elapsed) in rung.prefix(delays.count) {
        #expect(elapsed >= delay)
        heard.insert(delay)
    }
    #expect(heard == delays)
}
