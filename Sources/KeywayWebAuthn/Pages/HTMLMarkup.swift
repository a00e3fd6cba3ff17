import FoundationEssentials

/// Prepares a page for libxml2, where that would not read it as a browser does.
enum HTMLMarkup {
    static let byteOrderMark: Bytes = [0xEF, 0xBB, 0xBF]
    /// Stands for `@`, with which no attribute's name may start before libxml2 2.14.
    private static let at = ":_._:"
    private static let formEnd = "<br \(at)>"

    /// The page and its encoding, which is nil if libxml2 is to go by the page's own declaration. As in a browser, a stray
    /// byte in UTF-8 is U+FFFD, and Latin-1 means Windows-1252.
    static func decoding(_ page: Bytes) -> (page: Bytes, encoding: String?) {
        if page.starts(with: [0xFF, 0xFE]), let text = String(bytes: page, encoding: .utf16) {
            return (Bytes(text.utf8), "UTF-8")
        }
        if String(validating: page, as: UTF8.self) != nil { return (page, "UTF-8") }
        let text = String(decoding: page, as: UTF8.self)
        let head = String(decoding: page.prefix(16384).filter { !$0.isQuote }, as: UTF8.self).lowercased()
        let likely = text.unicodeScalars.contains { !$0.isASCII && $0 != "\u{FFFD}" } ? "utf-8" : "iso-8859-1"
        let declared = head.firstRange(of: "charset=").map { head[$0.upperBound...] } ?? likely[...]
        if declared.hasPrefix("utf") || page.starts(with: byteOrderMark) { return (Bytes(text.utf8), "UTF-8") }
        return (page, declared.prefix { $0.isNumber || "iso-".contains($0) } == "iso-8859-1" ? "WINDOWS-1252" : nil)
    }

    /// The page with three changes:
    /// - HTML5's names for ASCII characters become numbers, since libxml2 before 2.14 knows only HTML 4's. PHP's
    ///   `htmlentities` uses them for every brace, colon and slash.
    /// - An `@` after a blank is disguised, or Alpine's and Vue's `@click` would be lost, with the attributes after it.
    /// - `</form>` follows a `<br @>`, since libxml2 also ends a form with its parent, and does not say which it was.
    static func adapted(_ page: Bytes) -> Bytes {
        var (result, rest) = (Bytes(), page[...])
        while let index = rest.firstIndex(where: { $0.isAmong("&@<") }) {
            result += rest[...index]
            rest = rest[(index + 1)...]
            if page[index].isAmong("@"), index > 0, page[index - 1] <= 0x20 {
                result.replaceSubrange((result.count - 1)..., with: at.utf8)
            } else if page[index].isAmong("<"), rest.lazy.map({ $0 | 0x20 }).starts(with: "/form".utf8),
                rest.dropFirst(5).first?.isAmong("> \t\r\n") == true
            {
                result.insert(contentsOf: formEnd.utf8, at: result.count - 1)
            } else if page[index].isAmong("&"), let end = rest.prefix(8).firstIndex(of: UInt8(ascii: ";")),
                let text = asciiEntities[String(decoding: rest[..<end], as: UTF8.self)]
            {
                result += text.utf8.map { "#\($0)" }.joined(separator: ";&").utf8
                rest = rest[end...]
            }
        }
        return result + rest
    }

    /// A name, a value or a script as it was before ``adapted(_:)``.
    static func restored(_ text: String) -> String {
        guard text.mentions(at) else { return text }
        // `replacing` is many times slower.
        var (result, rest) = (Bytes(), ArraySlice(text.utf8))
        while let index = rest.firstIndex(where: { $0.isAmong(":<") }) {
            let (isAt, isFormEnd) = (rest[index...].starts(with: at.utf8), rest[index...].starts(with: formEnd.utf8))
            result += rest[..<index]
            if !isFormEnd { result.append(isAt ? UInt8(ascii: "@") : rest[index]) }
            rest = rest[index...].dropFirst(isAt ? at.utf8.count : isFormEnd ? formEnd.utf8.count : 1)
        }
        return String(decoding: result + rest, as: UTF8.self)
    }

    private static let asciiEntities = [
        "Tab": "\t", "NewLine": "\n", "excl": "!", "num": "#", "dollar": "$", "percnt": "%", "lpar": "(", "rpar": ")",
        "ast": "*", "plus": "+", "comma": ",", "period": ".", "sol": "/", "colon": ":", "semi": ";", "equals": "=",
        "quest": "?", "commat": "@", "lbrack": "[", "lsqb": "[", "bsol": "\\", "rbrack": "]", "rsqb": "]", "Hat": "^",
        "lowbar": "_", "grave": "`", "lbrace": "{", "lcub": "{", "vert": "|", "rbrace": "}", "rcub": "}", "fjlig": "fj",
    ]
}
