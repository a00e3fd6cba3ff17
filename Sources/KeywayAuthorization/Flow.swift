/// One run of a controller. Security-key requests and passkey requests go to different authenticators, so the two
/// kinds run side by side and the first result wins. Requests of one kind need the same key, so they run in order.
struct Flow: Sendable {
    private let jobs: Result<[Job], any Error>
    private let keys: KeyAccess
    private let offersPhone: Bool

    init(_ requests: [ASAuthorizationRequest], keys: KeyAccess, options: ASAuthorizationController.RequestOptions) {
        jobs = Result { try requests.map(Job.init) }
        self.keys = keys
        offersPhone = !options.contains(.preferImmediatelyAvailableCredentials)
    }

    func run() async throws(ASAuthorizationError) -> ASAuthorization {
        do {
            return try await race(jobs.get())
        } catch {
            throw ASAuthorizationError(Task.isCancelled ? KeywayError.cancelled : error)
        }
    }

    private func race(_ jobs: [Job]) async throws -> ASAuthorization {
        let (forKeys, forPasskeys) = await dividedAccess()
        return try await withThrowingTaskGroup(of: ASAuthorization.self) { group in
            defer { group.cancelAll() }
            for (isPasskey, lane) in Dictionary(grouping: jobs, by: \.isPasskey) {
                let access = isPasskey ? forPasskeys : forKeys
                group.addTask {
                    guard !access.sources.isEmpty || access.fallback != nil else { throw unserved(isPasskey) }
                    return try await firstServed(of: lane, with: access)
                }
            }
            var failures: [KeywayError] = []
            while let outcome = await group.nextResult() {
                do {
                    return try outcome.get()
                } catch {
                    let error = KeywayError(error)
                    if error.endsFlow { throw error }
                    failures.append(error)
                    if !group.isEmpty, error.isWorthANotice {
                        keys.interaction.notify(InteractionEvent(.notice, "One authenticator cannot be used: \(error)"))
                    }
                }
            }
            throw failures.max { $0.relevance < $1.relevance } ?? KeywayError(.invalidInput, "there are no requests")
        }
    }

    private func firstServed(of lane: [Job], with access: KeyAccess) async throws -> ASAuthorization {
        var failure = KeywayError.cancelled
        for job in lane {
            do {
                return try await job.run(with: access)
            } catch let error as KeywayError
                where [.noCredential, .noSharedAlgorithm, .missingCapability].contains(error.code)
            {
                failure = error
            }
        }
        throw failure
    }

    /// Divides the sources into those of security keys and those of passkeys.
    ///
    /// The fallback stands in for a security key, so passkey requests never get it.
    private func dividedAccess() async -> (forKeys: KeyAccess, forPasskeys: KeyAccess) {
        var (forKeys, forPasskeys) = (keys, keys)
        (forKeys.sources, forPasskeys.sources, forPasskeys.fallback) = ([], [], nil)
        for source in keys.searchedSources {
            if !source.isAttached {
                if offersPhone { forPasskeys.sources.append(source) }
            } else if (try? await source.scan())?.first?.description.transport == .internal {
                forPasskeys.sources.append(source)
            } else {
                forKeys.sources.append(source)
            }
        }
        return (forKeys, forPasskeys)
    }

    private func unserved(_ isPasskey: Bool) -> KeywayError {
        guard isPasskey else {
            return KeywayError(.noKey, "no source of security keys was given", remedy: "add .usb or .nfc to the keys")
        }
        guard keys.sources.allSatisfy(\.isAttached) else {
            return KeywayError(.notImmediatelyAvailable, "no passkey is available without a phone")
        }
        return KeywayError(
            .noKey, "no source of passkeys was given", remedy: "import KeywayPhone, and add .phone to the keys")
    }
}

extension KeywayError {
    /// Whether the error ends both kinds of request: the user declined, or the caller made a mistake.
    fileprivate var endsFlow: Bool {
        [.declined, .alreadyRegistered, .invalidInput, .unsupportedOptions, .originRefused].contains(code)
    }

    /// Whether to tell the user of the error while the other kind of request goes on.
    fileprivate var isWorthANotice: Bool { ![.notImmediatelyAvailable, .noKey, .cancelled].contains(code) }

    /// Ranks errors when every request has failed. An authenticator's own answer is reported before a timeout, and
    /// that before a missing authenticator.
    fileprivate var relevance: Int {
        switch code {
        case .notImmediatelyAvailable: 0
        case .noKey: 1
        case .timedOut: 3
        default: code.category == .noKey ? 2 : 4
        }
    }
}
