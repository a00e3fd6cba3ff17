/// A place to look for a key, as `--device` and `KEYWAY_DEVICE` name it. `phone` and `remote:PATH` are not here,
/// because their modules build on this one.
package enum DeviceName: Equatable {
    case usb
    case nfc
    case hidraw(path: String)
    case reader(name: String)
    case socket(path: String)
    /// With nil, the key in the data folder.
    case virtual(file: String?)

    /// Reads a device name. Nil for any other name, and for `auto`, which ``expanding(_:)`` replaces.
    package init?(_ name: String) {
        let parts = name.unicodeScalars.split(separator: ":", maxSplits: 1, omittingEmptySubsequences: false)
        switch (parts.first.map { String($0) }, parts.dropFirst().first.map { String($0) }) {
        case ("usb", nil): self = .usb
        case ("nfc", nil): self = .nfc
        case ("nfc", let reader?) where !reader.isEmpty: self = .reader(name: reader)
        case ("socket", let path?) where !path.isEmpty: self = .socket(path: path)
        case ("virtual", let file) where file != "": self = .virtual(file: file)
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

    /// The source of that place's keys. `notice` is told, in a sentence, if a missing file is made.
    package func source(notice: @escaping @Sendable (String) -> Void) -> AuthenticatorSource {
        switch self {
        case .usb: .usb
        case .nfc: .nfc
        case .hidraw(let path): .usb(path: path)
        case .reader(let name): .nfc(reader: name)
        case .socket(let path): .socket(path: path)
        case .virtual(let file): .virtual(file: file, notice: notice)
        }
    }
}
