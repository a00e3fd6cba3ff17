/// Whole CTAP messages to one device. Calls block, and all of them are made on one worker thread.
package protocol Link: AnyObject {
    /// Whether the device takes CTAP2, U2F or both.
    var capabilities: CTAPHID.Capabilities { get }

    /// Sends `.cbor` (a CTAP2 request) or `.message` (an extended U2F APDU) and gives the reply, status included.
    ///
    /// When `waiter` gives up, the link makes the key stop waiting for a touch and throws the waiter's error.
    /// A device that goes away is `keyRemoved`, and one that another program is using is `keyBusy`.
    func exchange(
        _ command: CTAPHID.Command, _ payload: Bytes, waiter: Waiter, progress: (CTAPHID.Progress) -> Void
    ) throws -> Bytes

    /// If the card was lifted, calls `onAbsence` and waits for one to come back. True if it connected anew.
    func reconnectIfLifted(waiter: Waiter, onAbsence: () -> Void) throws -> Bool

    /// Gives a card power anew, which renews the tap that an operation has spent.
    func renewPresence(waiter: Waiter) throws

    /// Lets other programs have the device.
    func close()
}

extension Link {
    package func reconnectIfLifted(waiter: Waiter, onAbsence: () -> Void) -> Bool { false }
    package func renewPresence(waiter: Waiter) {}
    package func close() {}
}
