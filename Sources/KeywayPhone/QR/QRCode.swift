/// A QR code, made by libqrencode.
package struct QRCode {
    /// Rows of modules; true is dark.
    let modules: [[Bool]]

    package init(_ text: String) throws {
        let library = try Library.shared.get()
        let (anyVersion, lowCorrection, mixedMode, keepCase): (Int32, Int32, Int32, Int32) = (0, 0, 2, 1)
        guard let code = library.encode(text, anyVersion, lowCorrection, mixedMode, keepCase) else {
            throw KeywayError(.system, "libqrencode could not make the QR code: \(Errno())")
        }
        defer { library.free(code) }
        // struct QRcode { int version; int width; unsigned char *data; }
        let width = Int(code.load(fromByteOffset: 4, as: Int32.self))
        let data = code.load(fromByteOffset: 8, as: UnsafePointer<UInt8>.self)
        modules = (0..<width).map { row in (0..<width).map { data[row * width + $0] & 1 == 1 } }
    }

    /// The code as terminal text, with its quiet zone. Each line holds two rows, so that it fits 80 by 24.
    ///
    /// Black and white come from the 256-colour cube, because themes change the first sixteen colours.
    package var drawing: String {
        let quietZone = 4
        let span = -quietZone..<modules.count + quietZone
        return stride(from: span.lowerBound, to: span.upperBound, by: 2).map { row in
            let cells = span.map { column -> Character in
                switch (isDark(row, column), isDark(row + 1, column)) {
                case (true, true): "█"
                case (true, false): "▀"
                case (false, true): "▄"
                case (false, false): " "
                }
            }
            return "\u{1B}[38;5;16m\u{1B}[48;5;231m\(String(cells))\u{1B}[0m"
        }.joined(separator: "\n")
    }

    private func isDark(_ row: Int, _ column: Int) -> Bool {
        modules.indices.contains(row) && modules.indices.contains(column) && modules[row][column]
    }

    private struct Library: Sendable {
        static let shared = Result { try Library() }

        let encode: @convention(c) (UnsafePointer<CChar>, Int32, Int32, Int32, Int32) -> UnsafeMutableRawPointer?
        let free: @convention(c) (UnsafeMutableRawPointer) -> Void

        init() throws {
            let library = try SharedLibrary("libqrencode.so.4", package: "libqrencode4", purpose: "to draw a QR code")
            encode = try library.function("QRcode_encodeString")
            free = try library.function("QRcode_free")
        }
    }
}
