import BrowserFiles
import Keyway

extension Command {
    static let browser = Command(
        name: "browser", summary: "Give the virtual key to the pages of a browser test",
        details: """
            Each adapter is one file to keep with your tests. After its install function is called, pages use the \
            key of KEYWAY_DEVICE, which must be virtual, through the keyway on PATH. Run the tests with \
            keyway virtual run.
            """,
        subcommands: [
            printing(
                "playwright-python", "Print the adapter for Playwright in Python", savedAs: "keyway_playwright.py"
            ) { withPythonBridge(BrowserFiles.playwrightPython) },
            printing(
                "playwright-js", "Print the adapter for Playwright in JavaScript", savedAs: "keyway-playwright.mjs"
            ) { BrowserFiles.playwrightJavaScript },
            printing("selenium-python", "Print the adapter for Selenium in Python", savedAs: "keyway_selenium.py") {
                withPythonBridge(BrowserFiles.seleniumPython)
            },
            printing("script", "Print the script that runs in pages, for another driver", savedAs: "keyway-page.js") {
                BrowserFiles.pageScript
            },
            .answerPage,
        ])

    private static func printing(
        _ name: String, _ summary: String, savedAs file: String, source: @escaping @Sendable () -> String
    ) -> Command {
        Command(name: name, summary: summary, examples: ["keyway virtual browser \(name) > \(file)"]) { invocation in
            // A JSON string is a string literal in Python and in JavaScript too.
            let text = source().replacing("\"@page.js@\"", with: JSONValue(BrowserFiles.pageScript).description)
            try invocation.output.result(text.trimmed)
        }
    }
}

/// Puts the code that the Python adapters share in place of the line that imports it, less the imports that repeat.
private func withPythonBridge(_ adapter: String) -> String {
    let lines = adapter.split(separator: "\n", omittingEmptySubsequences: false)
    let bridge = BrowserFiles.pythonBridge.trimmed.split(separator: "\n", omittingEmptySubsequences: false)
        .filter { !($0.contains("import ") && lines.contains($0)) }
    return lines.flatMap { $0.hasPrefix("from keyway_bridge import ") ? bridge : [$0] }.joined(separator: "\n")
}
