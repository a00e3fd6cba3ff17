/// The servers that relay between a computer and a phone. An advert names one by number.
enum TunnelDomain {
    /// The hosts that have assigned numbers: 0 is Google's, and 1 is Apple's.
    static let assigned = ["cable.ua5v.com", "cable.auth.com"]

    /// The host for a tunnel server's number; nil if the number is unassigned. From 256 on, it is a hash of the number.
    static func host(for id: UInt16) throws -> String? {
        guard id >= 256 else { return assigned.dropFirst(Int(id)).first }
        let digest = try Crypto.sha256(Bytes("caBLEv2 tunnel server domain".utf8) + Bytes(littleEndian: id) + [0])
        let number = digest.prefix(8).reversed().reduce(UInt64(0)) { $0 << 8 | UInt64($1) }
        let alphabet = Array("abcdefghijklmnopqrstuvwxyz234567")
        let label = sequence(first: number >> 2) { $0 >> 5 }.prefix { $0 != 0 }.map { alphabet[Int($0 & 31)] }
        return "cable.\(String(label)).\(["com", "org", "net", "info"][Int(number & 3)])"
    }
}
