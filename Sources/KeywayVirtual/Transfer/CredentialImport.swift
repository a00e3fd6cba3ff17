import FoundationEssentials
import Glibc
internal import KeywayStorage

extension VirtualKey {
    /// Adds one credential or an array of them, as WebDriver, the DevTools protocol or Playwright saves them: all, or
    /// if one is bad, none. It returns how many there were.
    ///
    /// A credential that the key already holds keeps what the JSON leaves out, and its counter does not go back. To
    /// change it in any other way, or to take the place of one with the same id or account, is `alreadyRegistered`
    /// unless `replacing` is true. A key that would not behave as the exported one did is `missingCapability`.
    @discardableResult
    public func importCredentials(json: Data, replacing: Bool = false) throws -> Int {
        do {
            return try importCredentials(json: json, mayReplace: { _ in replacing }, waiter: Waiter())
        } catch let conflict as ImportConflict {
            throw conflict.error
        }
    }

    /// Throws ``ImportConflict`` if it would replace a credential whose id `mayReplace` refuses.
    @discardableResult
    package func importCredentials(json: Data, mayReplace: (Bytes) -> Bool, waiter: Waiter) throws -> Int {
        let credentials = try ImportedCredential.all(in: json, profile: profile, waiter: waiter)
        return try store.add(credentials, mayReplace: mayReplace, waiter: waiter)
    }

    /// Opens or makes the key in `file`, and imports `json` into it. If that fails, no new key is left behind.
    package static func importing(
        _ json: Data, into file: String, profile: Profile? = nil, pin: String? = nil, seed: String? = nil,
        mayReplace: (Bytes) -> Bool = { _ in false }, waiter: Waiter
    ) throws -> (key: VirtualKey, count: Int) {
        let formerSize = size(of: file)
        var checked: [ImportedCredential]?
        if formerSize ?? 0 == 0 {
            // Whatever a new key would refuse is found on one in memory, before the file is touched.
            let trial = try Store(path: nil, profile: profile ?? .standard, pin: pin, seed: seed)
            let credentials = try ImportedCredential.all(in: json, profile: trial.profile, waiter: waiter)
            _ = try trial.add(credentials, mayReplace: mayReplace, waiter: waiter)
            checked = credentials
        }
        var made: VirtualKey?
        do {
            let key = try VirtualKey(file: file, profile: profile, pin: pin, seed: seed, waiter: waiter)
            guard let checked, try key.isNew else {
                return (key, try key.importCredentials(json: json, mayReplace: mayReplace, waiter: waiter))
            }
            made = key
            return (key, try key.store.add(checked, mayReplace: mayReplace, waiter: waiter))
        } catch {
            // A full disk, or an interrupt. The file stays if another process has put a credential in it meanwhile.
            let isUnused = size(of: file) == 0 || (try? made?.store.read { try $0.allCredentials().isEmpty }) == true
            if formerSize == nil, isUnused { unlink(file) }
            throw error
        }
    }

    private static func size(of file: String) -> Int? {
        var status = stat()
        return stat(file, &status) == 0 ? Int(status.st_size) : nil
    }
}

extension Store {
    /// Adds them in one transaction, and returns their number.
    fileprivate func add(_ credentials: [ImportedCredential], mayReplace: (Bytes) -> Bool, waiter: Waiter) throws -> Int
    {
        do {
            try waiting(with: waiter).write { tables in
                let replaced = try credentials.flatMap { credential in
                    try waiter.check()
                    return try credential.add(to: tables, profile: profile).filter { !mayReplace($0.id) }
                }
                guard replaced.isEmpty else { throw ImportConflict(replaced) }
            }
        } catch let status as CTAPStatus {
            throw KeywayError(
                .keyFull, "the key has no room for these \(status == .keyStoreFull ? "credentials" : "large blobs")",
                remedy: "nothing was imported; use a key whose profile has more room")
        }
        return credentials.count
    }
}
