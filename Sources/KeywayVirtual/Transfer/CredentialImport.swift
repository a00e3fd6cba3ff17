import FoundationEssentials
import Glibc
internal import KeywayStorage

extension VirtualKey {
    /// Adds one credential or an array of them, as WebDriver, the DevTools protocol or Playwright saves them: all, or
    /// if one is bad, none. It returns how many there were.
    ///
    /// Each replaces any credential with its id, or discoverable one for its account. If the key already holds it, with
    /// the same private key, then it keeps what the JSON leaves out, such as its prf secrets, credProtect level and
    /// credBlob, and its counter does not go back.
    @discardableResult
    public func importCredentials(json: Data) throws -> Int { try importCredentials(json: json, waiter: Waiter()) }

    @discardableResult
    package func importCredentials(json: Data, waiter: Waiter) throws -> Int {
        try store.add(ImportedCredential.all(in: json, profile: profile, waiter: waiter), waiter: waiter)
    }

    /// Opens or makes the key in `file`, and imports `json` into it. If that fails, no new key is left behind.
    package static func importing(
        _ json: Data, into file: String, profile: Profile = .standard, pin: String? = nil, seed: String? = nil,
        waiter: Waiter
    ) throws -> (key: VirtualKey, count: Int) {
        let formerSize = size(of: file)
        var checked: [ImportedCredential]?
        if formerSize ?? 0 == 0 {
            // Whatever a new key would refuse is found on one in memory, before the file is touched.
            let credentials = try ImportedCredential.all(in: json, profile: profile, waiter: waiter)
            _ = try Store(path: nil, profile: profile, pin: pin, seed: seed).add(credentials, waiter: waiter)
            checked = credentials
        }
        var made: VirtualKey?
        do {
            let key = try VirtualKey(file: file, profile: profile, pin: pin, seed: seed, waiter: waiter)
            guard let checked, try key.isNew else {
                return (key, try key.importCredentials(json: json, waiter: waiter))
            }
            made = key
            return (key, try key.store.add(checked, waiter: waiter))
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
    fileprivate func add(_ credentials: [ImportedCredential], waiter: Waiter) throws -> Int {
        do {
            try waiting(with: waiter).write { tables in
                for credential in credentials {
                    try waiter.check()
                    try credential.add(to: tables, profile: profile)
                }
            }
        } catch let status as CTAPStatus {
            throw KeywayError(
                .keyFull, "the key has no room for these \(status == .keyStoreFull ? "credentials" : "large blobs")",
                remedy: "nothing was imported; use a key whose profile has more room")
        }
        return credentials.count
    }
}
