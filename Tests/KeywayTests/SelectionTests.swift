import Testing

@testable import Keyway

/// A selection's rules, and then each event with the effects that it must have.
private struct Story: CustomTestStringConvertible {
    let testDescription: String
    let rules: Selection.Rules
    let steps: [(Selection.Event, [Selection.Effect])]

    init(_ name: String, _ rules: Selection.Rules = .init(), _ steps: [(Selection.Event, [Selection.Effect])]...) {
        (testDescription, self.rules, self.steps) = (name, rules, Array(steps.joined()))
    }
}

private typealias Steps = [(Selection.Event, [Selection.Effect])]

private func error(_ code: KeywayError.Code) -> KeywayError { KeywayError(code, code.rawValue) }
private func ends(_ code: KeywayError.Code) -> Selection.Effect { .finish(.failure(error(code))) }
private func performs(_ id: Int, retry: Bool = false) -> Selection.Effect { .perform(id, isPINRetry: retry) }

/// The first scan of source 0 finds these keys.
private func found(_ ids: Int..., isCard: Bool = false) -> Steps {
    ids.map { (.arrived($0, source: 0, isCard: isCard), [.prepare($0)]) } + [(.scanned(source: 0), [])]
}

private let touchOnly = Readiness(needsOnlyTouch: true)
private let needsPIN = Readiness()
private let holder = Readiness(match: .found)
private let hidden = Readiness(match: .hidden(error(.noCredential)))
private let withFallback = Selection.Rules(hasFallback: true)
private let person = Selection.Rules(waitsForKey: true, isInteractive: true)

/// Two keys that need a PIN blink, and the first is touched.
private let firstOfTwoIsChosen: Steps =
    found(1, 2) + [
        (.prepared(1, needsPIN), [.startTimer(.patience)]),
        (.prepared(2, needsPIN), [.askForTouch(1), .askForTouch(2)]),
        (.touched(1), [.cancel(2), performs(1)]), (.failed(2, .cancelled), []),
    ]

private let choosing: [Story] = [
    Story(
        "a key that is alone is asked for its PIN at once", .init(), found(1),
        [(.prepared(1, needsPIN), [performs(1)]), (.succeeded(1), [.finish(.success(1))])]),
    Story(
        "a request that needs only a touch waits for no other key", .init(), found(1, 2),
        [(.prepared(1, touchOnly), [.askForTouch(1)]), (.touched(1), [.cancel(2), performs(1)])]),
    Story(
        "the holder of the credential needs no choosing", .init(), found(1, 2),
        [(.prepared(1, needsPIN), [.startTimer(.patience)]), (.prepared(2, holder), [.cancel(1), performs(2)])]),
    Story(
        "a slow key keeps another waiting only so long", .init(), found(1, 2),
        [(.prepared(1, needsPIN), [.startTimer(.patience)]), (.timerFired(.patience), [.askForTouch(1)])]),
    Story(
        "a slow source is no rival", .init(sourceCount: 2), found(1),
        [(.prepared(1, needsPIN), [.startTimer(.patience)]), (.timerFired(.patience), [performs(1)])]),
    Story(
        "beside a phone, even the holder must be touched", .init(sourceCount: 2, phoneSources: [1]), found(1),
        [
            (.arrived(2, source: 1), [.prepare(2)]), (.scanned(source: 1), []),
            (.prepared(2, Readiness(match: .undisclosed, needsOnlyTouch: true)), [.askForTouch(2)]),
            (.prepared(1, holder), [.askForTouch(1)]),
        ]),
    Story(
        "a touch that comes second counts for nothing", .init(), found(1, 2),
        [
            (.prepared(1, touchOnly), [.askForTouch(1)]), (.prepared(2, touchOnly), [.askForTouch(2)]),
            (.touched(2), [.cancel(1), performs(2)]), (.touched(1), [.cancel(1)]),
        ]),
    Story(
        "a wrong PIN ends the ceremony", .init(), firstOfTwoIsChosen,
        [(.failed(1, error(.wrongPIN), gotPIN: true), [ends(.wrongPIN)])]),
    Story(
        "after one key's PIN, the next must be touched", .init(), firstOfTwoIsChosen,
        [
            (
                .failed(1, error(.noCredential), gotPIN: true),
                [.tell(.useAnotherKey(error(.noCredential))), .prepare(2)]
            ),
            (.prepared(2, needsPIN), [.askForTouch(2)]), (.touched(2), [performs(2, retry: true)]),
        ]),
    Story(
        "so must the next after a chosen key that failed before its PIN", .init(), firstOfTwoIsChosen,
        [
            (.failed(1, error(.keyFault)), [.tell(.useAnotherKey(error(.keyFault))), .prepare(2)]),
            (.prepared(2, needsPIN), [.askForTouch(2)]), (.touched(2), [performs(2)]),
        ]),
    Story(
        "a key that arrives during a prompt waits", .init(), found(1),
        [(.prepared(1, needsPIN), [performs(1)]), (.arrived(2, source: 0), [])]),
    Story(
        "a key that may hide the credential comes last", .init(), found(1, 2),
        [
            (.prepared(2, touchOnly), [.askForTouch(2)]), (.prepared(1, hidden), []),
            (.failed(2, error(.noCredential)), [performs(1)]),
        ]),
    Story(
        "a script does not guess among such keys", .init(), found(1, 2),
        [
            (.prepared(1, hidden), [.startTimer(.patience)]), (.prepared(2, hidden), [.cancel(1), .cancel(2)]),
            (.failed(1, .cancelled), []), (.failed(2, .cancelled), [ends(.noCredential)]),
        ]),
    Story(
        "a person chooses among them by touch", person, found(1, 2),
        [(.prepared(1, hidden), [.startTimer(.patience)]), (.prepared(2, hidden), [.askForTouch(1), .askForTouch(2)])]),
    Story(
        "the failure that the user can mend is reported", .init(), found(1, 2),
        [(.failed(1, error(.noCredential)), []), (.failed(2, error(.noPermission)), [ends(.noPermission)])]),
    Story(
        "a key that has no PIN to give does not keep another from revealing the credential", .init(), found(1, 2),
        [(.failed(1, error(.pinNotSet)), []), (.prepared(2, hidden), [performs(2)])]),
    Story(
        "a device that cannot be opened is mentioned when the others are the wrong keys", .init(sourceCount: 2),
        found(1),
        [
            (.scanned(source: 1, problem: error(.keyBusy)), []),
            (.failed(1, error(.noCredential)), [.tell(.cannotSearch(error(.keyBusy))), ends(.noCredential)]),
        ]),
    Story(
        "cancelling stops every key", .init(), found(1, 2),
        [(.cancelled, [.cancel(1), .cancel(2), .finish(.failure(.cancelled))])]),
]

private let comingAndGoing: [Story] = [
    Story("a script does not wait for a key", .init(), [(.scanned(source: 0), [.finish(.noKey)])]),
    Story(
        "a person is asked for one, once", person,
        [
            (.scanned(source: 0), [.tell(.insertKey)]), (.scanned(source: 0), []),
            (.timerFired(.deadline), [.finish(.noKey)]),
        ]),
    Story(
        "the only key is pulled out", person, found(1),
        [(.failed(1, error(.keyRemoved)), [.forget(1), ends(.keyRemoved)])]),
    Story(
        "a key that is plugged in again while another waits is asked again", .init(), found(1, 2),
        [
            (.prepared(2, touchOnly), [.askForTouch(2)]), (.failed(1, error(.keyRemoved)), [.forget(1)]),
            (.arrived(3, source: 0), [.prepare(3)]),
        ]),
    Story(
        "a card that is lifted too soon is waited for", person, found(1, isCard: true),
        [
            (.failed(1, error(.keyRemoved)), [.forget(1), .tell(.holdCard)]),
            (.arrived(2, source: 0, isCard: true), [.prepare(2)]),
            (.prepared(2, touchOnly), [.askForTouch(2)]), (.failed(2, error(.noCredential)), [ends(.noCredential)]),
        ]),
    Story(
        "but not past the deadline", person, found(1, isCard: true),
        [
            (.failed(1, error(.keyRemoved)), [.forget(1), .tell(.holdCard)]),
            (.timerFired(.deadline), [ends(.keyRemoved)]),
        ]),
    Story(
        "nor by a script", .init(), found(1, isCard: true),
        [(.failed(1, error(.keyRemoved)), [.forget(1), ends(.keyRemoved)])]),
    Story(
        "a card left on the reader is no person", .init(needsFreshTap: true),
        [
            (.arrived(1, source: 0, isCard: true), [.tell(.tapAgain)]), (.scanned(source: 0), []), (.left(1), []),
            (.arrived(2, source: 0, isCard: true), [.prepare(2)]),
        ]),
]

private let usesFallback: [Selection.Effect] = [.tell(.usingFallback), .scan(1)]

private let fallingBack: [Story] = [
    Story("no key", withFallback, [(.scanned(source: 0), usesFallback)]),
    Story(
        "no service", withFallback, [(.scanned(source: 0, problem: error(.smartCardServiceUnavailable)), usesFallback)]),
    Story(
        "a socket that nobody serves", withFallback, found(1),
        [(.failed(1, error(.noKey)), [.forget(1)] + usesFallback)]),
    Story("a held card", withFallback, [(.scanned(source: 0, problem: error(.keyBusy)), [ends(.keyBusy)])]),
    Story("a fault of any other kind", withFallback, [(.scanned(source: 0, problem: error(.system)), [ends(.system)])]),
    Story(
        "a key that cannot be opened", withFallback, found(1),
        [(.failed(1, error(.noPermission)), [ends(.noPermission)])]),
    Story(
        "a key that arrives while the fallback waits", withFallback,
        [
            (.scanned(source: 0), usesFallback), (.arrived(1, source: 1), [.prepare(1)]), (.scanned(source: 1), []),
            (.prepared(1, touchOnly), [.askForTouch(1)]), (.arrived(2, source: 0), [.prepare(2)]),
            (.prepared(2, touchOnly), [.cancel(1), .askForTouch(2)]), (.failed(1, .cancelled), []),
            (.failed(2, error(.declined)), [ends(.declined)]),
        ]),
]

@Test(arguments: choosing + comingAndGoing + fallingBack)
private func eachEventHasItsEffects(story: Story) {
    var selection = Selection(story.rules)
    #expect(selection.handle(.started) == (0..<story.rules.sourceCount).map { .scan($0) } + [.startTimer(.watch)])
    for (event, effects) in story.steps { #expect(selection.handle(event) == effects, "after \(event)") }
}
