import FoundationEssentials
import Glibc

/// What a journey may learn of this machine.
package enum Machine {
    package static var name: String { ProcessInfo.processInfo.hostName }

    /// An identifier that is stable for this machine, Unix user and `audience`. It is an HMAC keyed by the machine id,
    /// as machine-id(5) asks, so it does not reveal that id. Where there is no machine id, the host name is the key.
    package static func identifier(for audience: String) throws -> String {
        let stored = (try? Descriptor(open: "/etc/machine-id", O_RDONLY).read(upTo: 32)) ?? []
        let key = stored.count == 32 ? stored : Bytes("host \(name)".utf8)
        return try Crypto.hmacSHA256(key: key, Bytes("Keyway device \(getuid()) \(audience)".utf8)).prefix(16).hex
    }
}
