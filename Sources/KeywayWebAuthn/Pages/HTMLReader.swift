internal import CXML
import Glibc

/// Reports the tags and scripts of an HTML document, through libxml2's streaming parser.
final class HTMLReader {
    enum Event {
        case start(String, attributes: [(name: String, value: String)])
        case end(String)
        /// A piece of a script or a style sheet.
        case rawText(UnsafeRawBufferPointer)
    }

    private static let misencoded = "is not in the encoding that it declares"
    private static let attributeLimit = 256
    /// The most different names of tags and attributes. Past this, libxml2's table of them stops growing and slows down.
    private static let nameLimit = 16384
    /// The processor time that libxml2 may take between two elements. Before 2.14, it compares each attribute of a tag
    /// with all before it, and reports none until the tag ends, so the limit above would come too late.
    private static let patience = Duration.milliseconds(300)

    private var unread: ArraySlice<UInt8>
    private let report: (Event) -> Void
    private var depth = 0
    /// libxml2 keeps each name once, so an address stands for a name.
    private var names = Set<UnsafePointer<CChar>>()
    private var lastProgress: Duration?
    /// Why the document is refused. libxml2 then gets no more of it.
    private var fault: String?

    /// Reads `page`, calling it `name` in errors. Only if it is not UTF-8 does libxml2 go by the page's own declaration.
    static func read(_ page: Bytes, name: String, report: @escaping (Event) -> Void) throws {
        let (library, reader) = (try LibXML.shared.get(), HTMLReader(page, report: report))
        guard let parser = library.newParser() else { throw KeywayError(.system, "libxml2 could not start") }
        defer { library.freeParser(parser) }
        var handler = keyway_html_handler()
        handler.startElement = { HTMLReader.at($0).start($1, attributes: $2) }
        handler.endElement = { HTMLReader.at($0).end($1) }
        handler.cdataBlock = { HTMLReader.at($0).report(.rawText(UnsafeRawBufferPointer(start: $1, count: Int($2)))) }
        let user = Unmanaged.passUnretained(reader).toOpaque()
        (parser.pointee.handler.pointee, parser.pointee.user) = (handler, user)
        let isUTF8 = String(validating: page, as: UTF8.self) != nil
        let quiet = HTML_PARSE_RECOVER | HTML_PARSE_NOERROR | HTML_PARSE_NOWARNING | HTML_PARSE_NONET
        let options = Int32(isUTF8 ? quiet | HTML_PARSE_IGNORE_ENC : quiet)
        // Before 2.13, libxml2 prints a failed conversion whatever the options say, and reads no further.
        library.setErrorPrinter(user) { HTMLReader.at($0).fault = HTMLReader.misencoded }
        defer { library.setErrorPrinter(nil, nil) }
        "UTF-8".withCString {
            _ = library.read(parser, { HTMLReader.at($0).fill($1, $2) }, nil, user, nil, isUTF8 ? $0 : nil, options)
        }
        if let fault = reader.fault {
            throw KeywayError(
                fault == Self.misencoded ? .malformedInput : .limitExceeded, "\(name) \(fault)",
                remedy: "check that it is the right page")
        }
    }

    private init(_ page: Bytes, report: @escaping (Event) -> Void) {
        (unread, self.report) = (Self.numberingEntities(in: page).trimmingPrefix([0xEF, 0xBB, 0xBF]), report)
    }

    private static func at(_ user: UnsafeMutableRawPointer!) -> HTMLReader {
        Unmanaged<HTMLReader>.fromOpaque(user).takeUnretainedValue()
    }

    private func fill(_ buffer: UnsafeMutableRawPointer, _ capacity: Int32) -> Int32 {
        var time = timespec()
        clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time)
        let now = Duration.seconds(time.tv_sec) + .nanoseconds(time.tv_nsec)
        if now - (lastProgress ?? now) > Self.patience { fault = "has a tag that takes too long to parse" }
        lastProgress = lastProgress ?? now
        let piece = unread.prefix(fault == nil ? Int(capacity) : 0)
        UnsafeMutableRawBufferPointer(start: buffer, count: piece.count).copyBytes(from: piece)
        unread = unread.dropFirst(piece.count)
        return Int32(piece.count)
    }

    private func start(_ tag: UnsafePointer<CChar>!, attributes list: UnsafeMutablePointer<UnsafePointer<CChar>?>?) {
        var attributes: [(name: String, value: String)] = []
        while let pair = list?.advanced(by: 2 * attributes.count), let name = pair[0] {
            names.insert(name)
            attributes.append((String(cString: name), pair[1].map { String(cString: $0) } ?? ""))
        }
        names.insert(tag)
        if names.count > Self.nameLimit { fault = "has more different names than the limit of \(Self.nameLimit)" }
        (depth, lastProgress) = (depth + 1, nil)
        if depth > Limit.pageNesting { fault = "is nested deeper than the limit of \(Limit.pageNesting)" }
        if attributes.count > Self.attributeLimit {
            fault = "has a tag with more attributes than the limit of \(Self.attributeLimit)"
        }
        report(.start(String(cString: tag), attributes: attributes))
    }

    private func end(_ tag: UnsafePointer<CChar>!) {
        depth -= 1
        report(.end(String(cString: tag)))
    }

    /// Writes HTML5's names for ASCII characters as numbers, since libxml2 before 2.14 knows only HTML 4's. PHP's
    /// `htmlentities` uses them for every brace, colon and slash.
    private static func numberingEntities(in page: Bytes) -> Bytes {
        var (result, rest) = (Bytes(), page[...])
        while let ampersand = rest.firstIndex(of: UInt8(ascii: "&")) {
            result += rest[...ampersand]
            rest = rest[(ampersand + 1)...]
            guard let end = rest.prefix(8).firstIndex(of: UInt8(ascii: ";")),
                let text = asciiEntities[String(decoding: rest[..<end], as: UTF8.self)]
            else { continue }
            result += text.utf8.map { "#\($0)" }.joined(separator: ";&").utf8
            rest = rest[end...]
        }
        return result + rest
    }

    private static let asciiEntities = [
        "Tab": "\t", "NewLine": "\n", "excl": "!", "num": "#", "dollar": "$", "percnt": "%", "lpar": "(", "rpar": ")",
        "ast": "*", "plus": "+", "comma": ",", "period": ".", "sol": "/", "colon": ":", "semi": ";", "equals": "=",
        "quest": "?", "commat": "@", "lbrack": "[", "lsqb": "[", "bsol": "\\", "rbrack": "]", "rsqb": "]", "Hat": "^",
        "lowbar": "_", "grave": "`", "lbrace": "{", "lcub": "{", "vert": "|", "rbrace": "}", "rcub": "}", "fjlig": "fj",
    ]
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
    let setErrorPrinter: @convention(c) (Pointer?, (@convention(c) (Pointer) -> Void)?) -> Void

    private init() throws {
        let library =
            try (try? SharedLibrary("libxml2.so.16", package: "libxml2-16", purpose: "to read a web page"))
            ?? SharedLibrary("libxml2.so.2", package: "libxml2", purpose: "to read a web page")
        newParser = try library.function("htmlNewParserCtxt")
        freeParser = try library.function("htmlFreeParserCtxt")
        read = try library.function("htmlCtxtReadIO")
        setErrorPrinter = try library.function("xmlSetGenericErrorFunc")
        let start: @convention(c) () -> Void = try library.function("xmlInitParser")
        start()
    }
}
