/// The text of the files in this folder. SwiftPM compiles them into the program, so it needs nothing beside it.
package enum BrowserFiles {
    package static var pageScript: String { text(PackageResources.page_js) }
    package static var pythonBridge: String { text(PackageResources.keyway_bridge_py) }
    package static var playwrightPython: String { text(PackageResources.keyway_playwright_py) }
    package static var playwrightJavaScript: String { text(PackageResources.keyway_playwright_mjs) }
    package static var seleniumPython: String { text(PackageResources.keyway_selenium_py) }

    private static func text(_ bytes: [UInt8]) -> String { String(decoding: bytes, as: UTF8.self) }
}
