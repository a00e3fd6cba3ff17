// swift-tools-version: 6.1
import PackageDescription

func system(_ name: String, pkgConfig: String? = nil, apt: String? = nil) -> Target {
    .systemLibrary(
        name: name, path: "Sources/System/\(name)", pkgConfig: pkgConfig, providers: apt.map { [.apt([$0])] })
}

func module(_ name: String, _ dependencies: Target.Dependency...) -> Target {
    .target(name: name, dependencies: dependencies)
}

func tests(of module: String, _ others: Target.Dependency...) -> Target {
    .testTarget(name: "\(module)Tests", dependencies: [.target(name: module), "TestSupport"] + others)
}

let libraries = [
    "Keyway", "KeywayWebAuthn", "KeywayVirtual", "KeywayAuthorization", "KeywayHTTP", "KeywayJourney",
    "KeywayBinding", "KeywayOkta", "KeywayPhone", "KeywayOAuth", "KeywayRemote", "KeywayCheck",
]

/// The page script, and the printed adapters with the parts of the Python and Node packages that they are made of.
let browserFiles: [String] = [
    ("", "page.js keyway_environment.py keyway_playwright.py keyway_playwright.mjs keyway_selenium.py"),
    ("../python/keyway_webauthn/", "_errors.py _process.py _connection.py _handle.py _user.py"),
    ("../python/keyway_webauthn/", "_playwright.py _selenium.py"),
    ("../node/", "error.js connection.js handle.js user.js context.js"),
].flatMap { folder, names in names.split(separator: " ").map { folder + $0 } }

let package = Package(
    name: "Keyway",
    products: libraries.map { .library(name: $0, targets: [$0]) } + [
        .executable(name: "keyway", targets: ["KeywayCLI"])
    ],
    targets: [
        system("CCrypto", pkgConfig: "libcrypto", apt: "libssl-dev"),
        system("CFido2", pkgConfig: "libfido2", apt: "libfido2-dev"),
        system("CSQLite", pkgConfig: "sqlite3", apt: "libsqlite3-dev"),
        system("CUdev", pkgConfig: "libudev", apt: "libudev-dev"),
        system("CZlib", pkgConfig: "zlib", apt: "zlib1g-dev"),
        system("CLinux"),
        .target(name: "CProcess", path: "Sources/System/CProcess"),
        system("CCurl"),
        system("CPCSC"),
        system("CXML"),

        module("KeywayCore", "CCrypto", "CLinux"),
        module("KeywayWebAuthn", "KeywayCore", "CXML"),
        module("KeywayCheck", "KeywayWebAuthn"),
        module("Keyway", "KeywayCore", "KeywayWebAuthn", "CFido2", "CPCSC", "CUdev", "CZlib"),
        module("KeywayStorage", "KeywayCore", "CSQLite"),
        module("KeywayVirtual", "Keyway", "KeywayStorage", "CLinux"),
        module("KeywayAuthorization", "Keyway"),
        module("KeywayHTTP", "KeywayCore", "KeywayWebAuthn", "CCurl"),
        module("KeywayOAuth", "KeywayCore", "KeywayHTTP", "CLinux"),
        module("KeywayJourney", "Keyway", "KeywayHTTP", "KeywayOAuth"),
        module("KeywayVault", "Keyway", "KeywayStorage"),
        module("KeywayBinding", "KeywayJourney", "KeywayStorage", "KeywayVault"),
        module("KeywayOkta", "Keyway", "KeywayHTTP", "KeywayOAuth", "KeywayVault"),
        module("KeywayPhone", "Keyway", "KeywayHTTP"),
        module("KeywayRemote", "Keyway", "CLinux"),
        .target(name: "BrowserFiles", path: "Integrations/Browser", resources: browserFiles.map { .embedInCode($0) }),
        .executableTarget(
            name: "KeywayCLI",
            dependencies: [
                "KeywayCore", "Keyway", "KeywayStorage", "KeywayVirtual", "KeywayHTTP", "KeywayOAuth", "KeywayJourney",
                "KeywayVault", "KeywayBinding", "KeywayOkta", "KeywayPhone", "KeywayRemote", "CLinux", "CProcess",
                "BrowserFiles", "KeywayCheck",
            ]),

        .target(name: "TestSupport", dependencies: ["KeywayCore"], path: "Tests/TestSupport"),
        .executableTarget(name: "Throughput", dependencies: ["KeywayVirtual"], path: "Tests/Benchmarks/Throughput"),
        tests(of: "KeywayCore"),
        tests(of: "KeywayWebAuthn"),
        tests(of: "KeywayCheck", "KeywayVirtual"),
        tests(of: "Keyway", "KeywayVirtual"),
        tests(of: "KeywayStorage"),
        tests(of: "KeywayVirtual"),
        tests(of: "KeywayAuthorization", "KeywayVirtual"),
        tests(of: "KeywayHTTP"),
        tests(of: "KeywayOAuth"),
        tests(of: "KeywayJourney", "KeywayVirtual"),
        tests(of: "KeywayVault", "KeywayVirtual"),
        tests(of: "KeywayBinding", "KeywayVirtual"),
        tests(of: "KeywayOkta", "KeywayVirtual"),
        tests(of: "KeywayPhone", "KeywayVirtual", "CCrypto"),
        tests(of: "KeywayRemote", "KeywayVirtual"),
        // Links to the tests that are written as iOS code, so that they also run in the language mode of most apps.
        .testTarget(
            name: "Swift5ModeTests",
            dependencies: ["KeywayAuthorization", "KeywayBinding", "KeywayOkta", "KeywayVirtual", "TestSupport"],
            swiftSettings: [.swiftLanguageMode(.v5)]),
        // A test target, so that it may reach internal parsers. scripts/fuzz links it with libFuzzer.
        .testTarget(
            name: "FuzzTargets",
            dependencies: [
                "KeywayVirtual", "KeywayJourney", "KeywayOkta", "KeywayPhone", "KeywayRemote", "KeywayCheck",
                "KeywayVault", "TestSupport",
            ]),
        .testTarget(name: "RobustnessTests", dependencies: ["FuzzTargets", "KeywayVirtual", "TestSupport"]),
        .systemLibrary(name: "CMalloc", path: "Tests/Leaks/CMalloc"),
        .executableTarget(
            name: "Leaks", dependencies: ["CMalloc", "KeywayVirtual", "TestSupport"], path: "Tests/Leaks",
            exclude: ["CMalloc"]),
    ]
)
