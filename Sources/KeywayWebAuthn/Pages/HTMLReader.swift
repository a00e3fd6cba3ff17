internal import CXML

/// Reports the tags and scripts of an HTML document, through libxml2's streaming parser.
final class HTMLReader {
    enum Event {
        case start(String, attributes: [(name: String, value: String)])
        /// The innermost open element ends, with or without an end tag.
        case end
        /// The tag `</form>`, which alone ends a form.
        case formEnd
        /// The text of the script that started last.
        case script(String)
    }

    private static let misencoded = "is not in the encoding that it declares"
    private static let attributeLimit = 256
    private static let crowded = "has a tag with more attributes than the limit of \(attributeLimit)"
    /// The most different names of tags and attributes. Past this, libxml2's table of them stops growing and slows down.
    private static let nameLimit = 16384

    private let library: LibXML
    private let parser: LibXML.Parser
    private let report: (Event) -> Void
    private var unread: ArraySlice<UInt8> = []
    private var script = Bytes()
    private var depth = 0
    /// Why the document is refused. libxml2 then gets no more of it.
    private var fault: String?

    init(report: @escaping (Event) -> Void) throws {
        library = try LibXML.shared.get()
        guard let parser = library.newParser() else { throw KeywayError(.system, "libxml2 could not start") }
        (self.parser, self.report) = (parser, report)
    }

    deinit { library.freeParser(parser) }

    /// Reads `page`, calling it `name` in errors.
    func read(_ page: Bytes, name: String) throws {
        let (page, encoding) = HTMLMarkup.decoding(page)
        unread = HTMLMarkup.adapted(page).trimmingPrefix(HTMLMarkup.byteOrderMark)
        var handler = keyway_html_handler()
        handler.startElement = { HTMLReader.at($0).start(String(cString: $1!), attributes: $2) }
        handler.endElement = { HTMLReader.at($0).end(String(cString: $1!)) }
        handler.cdataBlock = { HTMLReader.at($0).script += UnsafeRawBufferPointer(start: $1, count: Int($2)) }
        let user = Unmanaged.passUnretained(self).toOpaque()
        (parser.pointee.handler.pointee, parser.pointee.user) = (handler, user)
        let quiet = HTML_PARSE_RECOVER | HTML_PARSE_NOERROR | HTML_PARSE_NOWARNING | HTML_PARSE_NONET
        let options = Int32(encoding == nil ? quiet : quiet | HTML_PARSE_IGNORE_ENC)
        // Before 2.13, libxml2 prints a failed conversion whatever the options say, and reads no further.
        library.setErrorPrinter(user) { HTMLReader.at($0).fault = HTMLReader.misencoded }
        defer { library.setErrorPrinter(nil, nil) }
        _ = library.read(parser, { HTMLReader.at($0).fill($1, $2) }, nil, user, nil, encoding, options)
        guard let fault else { return }
        throw KeywayError(
            fault == Self.misencoded ? .malformedInput : .limitExceeded, "\(name) \(fault)",
            remedy: "check that it is the right page")
    }

    private static func at(_ user: UnsafeMutableRawPointer!) -> HTMLReader {
        Unmanaged<HTMLReader>.fromOpaque(user).takeUnretainedValue()
    }

    private func fill(_ buffer: UnsafeMutableRawPointer, _ capacity: Int32) -> Int32 {
        // Before 2.14, libxml2 compares each attribute of a tag with all before it, and reports none until the tag ends.
        // Its array for them has two places for each, and doubles when it is full.
        if parser.pointee.maxatts > 8 * Self.attributeLimit { fault = Self.crowded }
        if library.countNames(parser.pointee.dict) > Self.nameLimit {
            fault = "has more different names than the limit of \(Self.nameLimit)"
        }
        let piece = unread.prefix(fault == nil ? Int(capacity) : 0)
        UnsafeMutableRawBufferPointer(start: buffer, count: piece.count).copyBytes(from: piece)
        unread = unread.dropFirst(piece.count)
        return Int32(piece.count)
    }

    private func start(_ tag: String, attributes list: UnsafeMutablePointer<UnsafePointer<CChar>?>?) {
        var attributes: [(name: String, value: String)] = []
        while let pair = list?.advanced(by: 2 * attributes.count), let name = pair[0] {
            let value = pair[1].map { String(cString: $0) } ?? ""
            attributes.append((HTMLMarkup.restored(String(cString: name)), HTMLMarkup.restored(value)))
        }
        (depth, script) = (depth + 1, [])
        if depth > Limit.pageNesting { fault = "is nested deeper than the limit of \(Limit.pageNesting)" }
        if attributes.count > Self.attributeLimit { fault = Self.crowded }
        if tag == "br", attributes.first?.name == "@" { report(.formEnd) }
        report(.start(tag, attributes: attributes))
    }

    private func end(_ tag: String) {
        depth -= 1
        if tag == "script" { report(.script(HTMLMarkup.restored(String(decoding: script, as: UTF8.self)))) }
        report(.end)
    }
}

/// The functions of libxml2, which is loaded on first use.
private struct LibXML: @unchecked Sendable {
    typealias Parser = UnsafeMutablePointer<keyway_html_parser>
    typealias Pointer = UnsafeMutableRawPointer
    typealias Fill = @convention(c) (Pointer, Pointer, Int32) -> Int32

    static let shared = Result { try LibXML() }

    let newParser: @convention(c) () -> Parser?
    let freeParser: @convention(c) (Parser) -> Void
    let read: @convention(c) (Parser, Fill, Pointer?, Pointer, Pointer?, UnsafePointer<CChar>?, Int32) -> Pointer?
    let countNames: @convention(c) (Pointer?) -> Int32
    let setErrorPrinter: @convention(c) (Pointer?, (@convention(c) (Pointer) -> Void)?) -> Void

    private init() throws {
        let library =
            try (try? SharedLibrary("libxml2.so.16", package: "libxml2-16", purpose: "to read a web page"))
            ?? SharedLibrary("libxml2.so.2", package: "libxml2", purpose: "to read a web page")
        newParser = try library.function("htmlNewParserCtxt")
        freeParser = try library.function("htmlFreeParserCtxt")
        read = try library.function("htmlCtxtReadIO")
        countNames = try library.function("xmlDictSize")
        setErrorPrinter = try library.function("xmlSetGenericErrorFunc")
        let start: @convention(c) () -> Void = try library.function("xmlInitParser")
        start()
    }
}
