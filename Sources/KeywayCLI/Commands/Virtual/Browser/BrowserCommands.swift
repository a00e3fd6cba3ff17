import BrowserFiles
import Keyway

extension Command {
    static let browser = Command(
        name: "browser", summary: "Give the virtual key to the pages of a browser test",
        details: """
            Each adapter is one file to keep with your tests. Its install function gives pages the virtual key of \
            KEYWAY_DEVICE, through the keyway on PATH. Run the tests with keyway virtual run.
            """,
        subcommands: [
            printing("playwright-python", "Print the adapter for Playwright in Python", savedAs: "keyway_playwright.py")
            { BrowserFiles.playwrightPython },
            printing(
                "playwright-js", "Print the adapter for Playwright in JavaScript", savedAs: "keyway-playwright.mjs"
            ) { BrowserFiles.playwrightJavaScript },
            printing("selenium-python", "Print the adapter for Selenium in Python", savedAs: "keyway_selenium.py") {
                BrowserFiles.seleniumPython
            },
            printing("script", "Print the script that runs in pages, for another driver", savedAs: "keyway-page.js") {
                [BrowserFiles.pageScript]
            },
            .answerPage,
        ])

    private static func printing(
        _ name: String, _ summary: String, savedAs file: String, modules: @escaping @Sendable () -> [String]
    ) -> Command {
        Command(name: name, summary: summary, examples: ["keyway virtual browser \(name) > \(file)"]) {
            try $0.output.result(oneFile(of: modules()).trimmed)
        }
    }
}

/// Joins Python or JavaScript modules. Their imports of each other go, and the rest move to the top, once each.
private func oneFile(of modules: [String]) -> String {
    let lines = modules.joined(separator: "\n").split(separator: "\n", omittingEmptySubsequences: false)
    let isImport = { (line: Substring) in line.hasPrefix("import ") || line.hasPrefix("from ") }
    var seen = Set<Substring>()
    let isLocal = { (line: Substring) in ["from .", "from keyway", "from \"."].contains { line.contains($0) } }
    let imports = lines.filter { isImport($0) && !isLocal($0) && seen.insert($0).inserted }
    let heading = lines.prefix { !isImport($0) }
    return (Array(heading) + imports + lines.dropFirst(heading.count).filter { !isImport($0) }).joined(separator: "\n")
}
