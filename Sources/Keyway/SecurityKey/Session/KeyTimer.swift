/// Tells a key's own timer, which ends a wait for a touch after about 30 s, from a refusal or a failure.
struct KeyTimer {
    /// A request that may be sent again ended because the key tired of waiting.
    struct Expired: Error {}

    /// How long the request has taken.
    var elapsed = Duration.zero
    /// Whether the key's last keep-alive said that it needs a touch.
    var awaitedTouch = false
    /// Whether the key has a PIN that the request came without.
    var lacksPIN = false

    /// Whether the key waited for the user before it answered.
    var hasWaited: Bool { awaitedTouch || elapsed >= Self.instant }

    /// An answer within this time came at once.
    private static let instant = Duration.milliseconds(500)

    /// Some keys end their timer with OPERATION_DENIED, and some with PUAT_REQUIRED though no PIN is missing. After less
    /// than 10 s either status means what it says.
    func meaning(of status: CTAPStatus) -> CTAPStatus {
        let mayBeTimer = status == .operationDenied || status == .pinRequired && !lacksPIN
        return mayBeTimer && elapsed >= .seconds(10) ? .userActionTimeout : status
    }

    /// Whether to send the request again. A timeout that comes at once would be repeated without end. A virtual key's
    /// is final unless a person is there, because tests cause it on purpose; and its clock may jump.
    func allowsRetry(after status: CTAPStatus, isVirtual: Bool, isInteractive: Bool) -> Bool {
        guard [.userActionTimeout, .actionTimeout].contains(meaning(of: status)) else { return false }
        return isVirtual ? isInteractive && hasWaited : elapsed >= Self.instant
    }
}
