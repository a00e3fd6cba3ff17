/// A place to look for a key, as `--device` and `KEYWAY_DEVICE` name it.
package enum DeviceName: Equatable {
    case usb
    case nfc
    case hidraw(path: String)
    case reader(name: String)
    case socket(path: String)
    /// With nil, the key in the data folder.
    case virtual(file: String?)
    case remote(path: String)
    case phone

    /// Reads a device name. Nil for any other name, and for `auto`, which ``expanding(_:)`` replaces.
    package init?(_ name: String) {
        let parts = name.unicodeScalars.split(separator: ":", maxSplits: 1, omittingEmptySubsequences: false)
        switch (parts.first.map { String($0) }, parts.dropFirst().first.map { String($0) }) {
        case ("usb", nil): self = .usb
        case ("nfc", nil): self = .nfc
        case ("nfc", let reader?) where !reader.isEmpty: self = .reader(name: reader)
        case ("socket", let path?) where !path.isEmpty: self = .socket(path: path)
        case ("virtual", let file) where file != "": self = .virtual(file: file)
        case ("remote", let path?) where !path.isEmpty: self = .remote(path: path)
        case ("phone", nil): self = .phone
        case _ where name.hasPrefix("/dev/"): self = .hidraw(path: name)
        default: return nil
        }
    }

    /// The names without repeats, and with `usb` and `nfc` in place of `auto`. No name at all means `auto`.
    package static func expanding(_ names: [String]) -> [String] {
        var seen = Set<String>()
        return (names.isEmpty ? ["auto"] : names).flatMap { $0 == "auto" ? ["usb", "nfc"] : [$0] }
            .filter { seen.insert($0).inserted }
    }

    /// Where a served virtual key tells its state, beside the socket that it is served on.
    package static func statePath(beside socket: String) -> String { socket + ".state" }
}
