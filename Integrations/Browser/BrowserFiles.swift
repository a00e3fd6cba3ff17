/// The page script, and the modules that make up each printed adapter. SwiftPM compiles them into the program.
package enum BrowserFiles {
    private typealias File = PackageResources
    private static var python: [[UInt8]] {
        [
            File.keyway_environment_py, File._errors_py, File._process_py, File._connection_py, File._handle_py,
            File._user_py,
        ]
    }

    package static var pageScript: String { text(File.page_js) }
    package static var playwrightPython: [String] {
        ([File.keyway_playwright_py, File._playwright_py] + python).map(text)
    }
    package static var seleniumPython: [String] { ([File.keyway_selenium_py] + python + [File._selenium_py]).map(text) }
    package static var playwrightJavaScript: [String] {
        [File.keyway_playwright_mjs, File.error_js, File.connection_js, File.handle_js, File.user_js, File.context_js]
            .map(text)
    }

    private static func text(_ bytes: [UInt8]) -> String { String(decoding: bytes, as: UTF8.self) }
}
