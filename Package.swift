// swift-tools-version: 6.1
import PackageDescription

func system(_ name: String, pkgConfig: String? = nil, apt: String? = nil) -> Target {
    .systemLibrary(
        name: name, path: "Sources/System/\(name)", pkgConfig: pkgConfig, providers: apt.map { [.apt([$0])] })
}

func tests(of module: String, _ others: Target.Dependency...) -> Target {
    .testTarget(name: "\(module)Tests", dependencies: [.target(name: module), "TestSupport"] + others)
}

let libraries = [
    "Keyway", "KeywayWebAuthn", "KeywayVirtual", "KeywayAuthorization", "KeywayHTTP", "KeywayJourney",
    "KeywayVault", "KeywayBinding", "KeywayOkta", "KeywayPhone",
]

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
        .target(name: "CArguments", path: "Sources/System/CArguments"),
        system("CCurl"),
        system("CPCSC"),

        .target(name: "KeywayCore", dependencies: ["CCrypto", "CLinux"]),
        .target(name: "KeywayWebAuthn", dependencies: ["KeywayCore"]),
        .target(name: "Keyway", dependencies: ["KeywayWebAuthn", "CFido2", "CPCSC", "CUdev", "CZlib"]),
        .target(name: "KeywayStorage", dependencies: ["KeywayCore", "CSQLite"]),
        .target(name: "KeywayVirtual", dependencies: ["Keyway", "KeywayStorage", "CCrypto", "CLinux"]),
        .target(name: "KeywayAuthorization", dependencies: ["Keyway"]),
        .target(name: "KeywayHTTP", dependencies: ["KeywayCore", "CCurl"]),
        .target(name: "KeywayJourney", dependencies: ["Keyway", "KeywayHTTP"]),
        .target(name: "KeywayVault", dependencies: ["Keyway", "KeywayStorage"]),
        .target(name: "KeywayBinding", dependencies: ["KeywayJourney", "KeywayVault"]),
        .target(name: "KeywayOkta", dependencies: ["KeywayHTTP", "KeywayVault"]),
        .target(name: "KeywayPhone", dependencies: ["Keyway", "KeywayHTTP"]),
        .executableTarget(
            name: "KeywayCLI",
            dependencies: [
                "KeywayVirtual", "KeywayJourney", "KeywayBinding", "KeywayOkta", "KeywayPhone", "CLinux", "CArguments",
            ]),

        .target(name: "TestSupport", dependencies: ["KeywayCore"], path: "Tests/TestSupport"),
        .executableTarget(name: "Throughput", dependencies: ["KeywayVirtual"], path: "Tests/Benchmarks/Throughput"),
        tests(of: "KeywayCore"),
        tests(of: "KeywayWebAuthn"),
        tests(of: "Keyway", "KeywayVirtual"),
        tests(of: "KeywayStorage"),
        tests(of: "KeywayVirtual"),
        tests(of: "KeywayAuthorization", "KeywayVirtual"),
        tests(of: "KeywayHTTP"),
        tests(of: "KeywayJourney", "KeywayVirtual"),
        tests(of: "KeywayVault", "KeywayVirtual"),
        tests(of: "KeywayBinding", "KeywayVirtual"),
        tests(of: "KeywayOkta", "KeywayVirtual"),
        tests(of: "KeywayPhone", "KeywayVirtual", "CCrypto"),
        // A test target, so that it may reach internal parsers. scripts/fuzz links it with libFuzzer.
        .testTarget(
            name: "FuzzTargets",
            dependencies: ["KeywayVirtual", "KeywayJourney", "KeywayOkta", "KeywayPhone", "TestSupport"]),
        .testTarget(name: "RobustnessTests", dependencies: ["FuzzTargets", "KeywayVirtual", "TestSupport"]),
        .systemLibrary(name: "CMalloc", path: "Tests/Leaks/CMalloc"),
        .executableTarget(
            name: "Leaks", dependencies: ["CMalloc", "KeywayVirtual", "TestSupport"], path: "Tests/Leaks",
            exclude: ["CMalloc"]),
    ]
)
