import FoundationEssentials

extension [String] {
    /// The items with commas between them; nil if there is none.
    package var listed: String? { isEmpty ? nil : joined(separator: ", ") }
}

extension String {
    /// The text of a file, without a byte-order mark. `name` is what an error calls the file.
    package init(fileContents bytes: Bytes, name: String) throws {
        guard let text = String(bytes: bytes, encoding: .utf8) else {
            throw KeywayError(.malformedInput, "\(name) is not UTF-8 text", remedy: "save it as UTF-8")
        }
        self = text
    }

    /// Safe for one line of a terminal: white space becomes a space, and control and bidi characters go.
    package var printable: String {
        var kept = UnicodeScalarView()
        for scalar in unicodeScalars {
            switch scalar.value {
            case 0x09, 0x0A, 0x2028, 0x2029: kept.append(" ")
            case ..<0x20, 0x7F...0x9F, 0x061C, 0x200E, 0x200F, 0x202A...0x202E, 0x2066...0x2069: continue
            default: kept.append(scalar)
            }
        }
        return String(kept)
    }

    /// ``printable``, for text that starts a line. If it starts as Keyway's own errors and hints do, it is marked as a
    /// quotation, so that a server cannot forge one.
    package var printableLine: String {
        let line = printable
        let visible = line.unicodeScalars.lazy.filter {
            !$0.properties.isWhitespace && !$0.properties.isDefaultIgnorableCodePoint
        }
        return String(UnicodeScalarView(visible.prefix(7))).lowercased() == "keyway:" ? "> " + line : line
    }

    /// This JSON text with its invisible characters, such as controls and bidi overrides, written as `\u` escapes.
    /// They can occur only inside strings, so the value stays the same.
    package var printableJSON: String {
        var escaped = UnicodeScalarView()
        for scalar in unicodeScalars {
            switch scalar.value < 0x7F ? nil : scalar.properties.generalCategory {
            case .control, .format, .lineSeparator, .paragraphSeparator:
                for unit in scalar.utf16 { escaped += "\\u\(Bytes(bigEndian: unit).hex)".unicodeScalars }
            default: escaped.append(scalar)
            }
        }
        return String(escaped)
    }

    /// Outside text, quoted and cut short, for use in a message.
    package var quoted: String { "\"\(utf8.count > 120 ? truncated(toBytes: 120) + "…" : self)\"" }

    /// One word of a POSIX shell's command line, for outside text in a command that the user may paste.
    package var shellQuoted: String {
        let isPlain = { (byte: UInt8) in
            "%+,-./:=@_".utf8.contains(byte) || (0x30...0x39).contains(byte) || (0x61...0x7A).contains(byte | 0x20)
        }
        if !isEmpty, utf8.allSatisfy(isPlain) { return self }
        // By scalar, because a combining mark would hide a quote from a comparison of characters.
        return "'" + unicodeScalars.map { $0 == "'" ? #"'\''"# : String($0) }.joined() + "'"
    }

    /// Without the white space at either end.
    package var trimmed: String {
        guard let last = lastIndex(where: { !$0.isWhitespace }) else { return "" }
        return String(self[...last].drop(while: \.isWhitespace))
    }

    /// The longest prefix that fits, cut between characters, or between code points if the first is too long.
    package func truncated(toBytes limit: Int) -> String {
        guard utf8.count > limit else { return self }
        var (room, scalarRoom) = (limit, limit)
        let whole = prefix { character in
            room -= character.utf8.count
            return room >= 0
        }
        guard whole.isEmpty else { return String(whole) }
        return String(
            unicodeScalars.prefix { scalar in
                scalarRoom -= scalar.utf8.count
                return scalarRoom >= 0
            })
    }

    /// UTF-8 in Normalization Form C. FoundationEssentials has no normaliser, and this one is underscored, so a
    /// test pins it.
    package var nfcBytes: Bytes {
        var bytes = Bytes()
        _withNFCCodeUnits { bytes.append($0) }
        return bytes
    }

    /// Byte-for-byte equality: `==` takes the Kelvin sign for a K.
    package func isIdentical(to other: String) -> Bool {
        utf8.count == other.utf8.count && utf8.elementsEqual(other.utf8)
    }
}
