/// One row of the table of cases: a right response with one thing changed, and what a right server makes of it.
///
/// To add one, write a row in the `group` that has its harm and remedy, in one of the `*Cases` files. Most rows are one
/// change to a ``Draft``. The kinds of variant are below, and scripts of several exchanges are methods of ``Server``.
package struct CheckCase: Sendable {
    typealias Change = @Sendable (inout Draft) throws -> Void
    /// The requests of a variant that takes more than one exchange. It is given the variant's change.
    typealias Script = @Sendable (Server, Change) async throws -> Observation

    /// What a right server does. A `should` is reported as a warning.
    package enum Due: String, Sendable {
        case accept, refuse, policy
        case shouldAccept = "accept (warn)"
        case shouldRefuse = "refuse (warn)"

        var isAcceptance: Bool { self == .accept || self == .shouldAccept }
    }

    /// One of the responses that a case sends.
    struct Variant: Sendable {
        var label = ""
        /// A change to the credential's registration. With one, a sign-in case gets an account of its own.
        var registration: Change?
        var change: Change?
        var script: Script?

        func then(_ change: @escaping Change) -> Self {
            Self(label: label, registration: registration, change: change, script: script)
        }
    }

    /// Lets a row list its variants one on a line.
    @resultBuilder enum Variants {
        static func buildExpression(_ variant: Variant) -> [Variant] { [variant] }
        static func buildExpression(_ variants: [Variant]) -> [Variant] { variants }
        static func buildBlock(_ parts: [Variant]...) -> [Variant] { parts.flatMap { $0 } }
    }

    package static let all = responseCases + (credentialCases + optionsCases).joined()
    private static let responseCases = Array((envelopeCases + clientDataCases + authenticatorCases).joined())

    package let name: String
    /// The steps of WebAuthn Level 3's sections 7.1 and 7.2, or other sections; nil where the case has no such ceremony.
    private let steps: (registration: String?, signIn: String?)
    package let due: Due
    /// What is sent, as a phrase.
    package let summary: String
    let variants: [Variant]
    private(set) var harm = ""
    private(set) var remedy = ""

    init(
        _ name: String, _ steps: (String?, String?), _ due: Due, _ summary: String, @Variants variants: () -> [Variant]
    ) {
        (self.name, self.steps, self.due, self.summary, self.variants) = (name, steps, due, summary, variants())
    }

    init(_ name: String, _ steps: (String?, String?), _ due: Due, _ summary: String, change: @escaping Change) {
        self.init(name, steps, due, summary) { Self.with("", change) }
    }

    /// Cases that share what a wrong answer costs, and how to mend it. Each is one sentence.
    static func group(harm: String, remedy: String, _ cases: Self...) -> [Self] {
        cases.map { row in
            var row = row
            (row.harm, row.remedy) = (harm, remedy)
            return row
        }
    }

    static func named(_ name: String) throws -> Self {
        guard let found = all.first(where: { $0.name == name }) else {
            throw KeywayError(
                .invalidInput, "there is no case called \(name.quoted)",
                remedy: Remedy("use a name from a check's report", hint: "keyway check --list shows the cases"))
        }
        return found
    }

    /// Whether the case is sent in each of the server's sign-ins, which may well be separate code. The cases about
    /// credentials and accounts choose their own.
    var isForEachSignIn: Bool { Self.responseCases.contains { $0.name == name } }

    /// Whether the case reads the options, and sends no response.
    var isReading: Bool { name.hasPrefix("options-") }

    /// The place in the specification, such as `7.2 step 11`; nil if the case is not one of this ceremony.
    package func step(in ceremony: CheckReport.Ceremony) -> String? {
        let (section, step) = ceremony == .registration ? ("7.1", steps.registration) : ("7.2", steps.signIn)
        return step.map { $0.hasPrefix("§") ? $0 : "\(section) step \($0)" }
    }

    /// Alters a lone response as in the first variant that can be made.
    func alter(_ draft: inout Draft) throws {
        let ceremony: CheckReport.Ceremony = draft.isRegistration ? .registration : .signIn
        var obstacle = step(in: ceremony) == nil ? "it is a case of the other ceremony" : "it takes a whole check"
        draft.signatureForm = .usual
        for variant in variants where step(in: ceremony) != nil && (variant.change != nil || variant.script == nil) {
            do {
                let made = try draft.edited(by: (draft.isRegistration ? variant.registration : nil) ?? { _ in })
                draft = try made.edited(by: variant.change ?? { _ in })
                return
            } catch let skip as Skip {
                obstacle = skip.reason
            }
        }
        throw KeywayError(
            .invalidInput, "cannot make a \(ceremony.rawValue) response for the case \(name): \(obstacle)")
    }
}

/// The kinds of variant.
extension CheckCase {
    /// One response with this change: the registration of a new account, or a sign-in to the shared one.
    static func with(_ label: String = "", _ change: @escaping Change) -> Variant {
        Variant(label: label, change: change)
    }

    /// A credential that is registered with this change, and then signs in.
    static func registered(_ label: String = "", _ change: @escaping Change) -> Variant {
        Variant(label: label, registration: change)
    }

    /// A change that could spoil the credential, which therefore is one of its own.
    static func own(_ label: String = "", _ change: @escaping Change) -> Variant {
        registered(label) { _ in }.then(change)
    }

    /// Several exchanges.
    static func script(_ label: String = "", _ run: @escaping @Sendable (Server) async throws -> Observation) -> Variant
    {
        Variant(label: label, script: { server, _ in try await run(server) })
    }

    /// Several exchanges, around the change that `then` adds.
    static func script(_ label: String = "", _ run: @escaping Script) -> Variant { Variant(label: label, script: run) }
}

/// Thrown where the condition of a variant does not hold.
struct Skip: Error {
    let reason: String

    static func unless(_ condition: Bool, _ reason: String) throws { if !condition { throw Skip(reason: reason) } }
}
