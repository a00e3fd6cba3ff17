internal import CCurl
import FoundationEssentials

/// One request and its answer, on a blocking thread.
final class Exchange {
    private static let headerLimit = 256 << 10
    /// How long a request that may have changed something outlasts cancellation.
    private static let grace = Duration.seconds(3)
    private static let mayHaveActed = "the server may have acted on the request; check before you repeat it"

    private let transfer: Transfer
    private let bodyLimit: Int
    private let mayResend: Bool
    private var wasSent = false
    private var revocation: KeywayError?
    private var overflow: String?
    private var headerBytes = 0
    private var headers: [(name: String, value: String)] = []
    private var body = Data()

    init(_ request: HTTPRequest, over transfer: Transfer, cookies: [String], bodyLimit: Int) throws {
        self.bodyLimit = bodyLimit
        self.transfer = transfer
        mayResend = request.isSafe
        for line in try request.headerLines() + ["Expect:"] { try transfer.add(header: line) }
        try transfer.set(CURLOPT_USERAGENT, pointer: "Keyway")
        try transfer.set(CURLOPT_SUPPRESS_CONNECT_HEADERS, 1)
        // Reuse only a recent connection for a request that cannot be repeated: routers silently drop idle ones.
        if !mayResend { try transfer.set(CURLOPT_MAXAGE_CONN, 30) }
        try transfer.set(CURLOPT_COOKIEFILE, pointer: "")
        for cookie in cookies { try transfer.set(CURLOPT_COOKIELIST, pointer: cookie) }
        if request.body != nil || ["POST", "PUT", "PATCH"].contains(request.method) {
            let content = request.body?.octets ?? []
            try transfer.set(CURLOPT_POSTFIELDSIZE, content.count)
            try transfer.set(CURLOPT_COPYPOSTFIELDS, pointer: content + [0])
        }
        if request.method == "HEAD" { try transfer.set(CURLOPT_NOBODY, 1) }
        try transfer.set(CURLOPT_CUSTOMREQUEST, pointer: request.method)
        try installCallbacks()
    }

    /// The cookies that libcurl now holds, a line each.
    var cookies: [String] {
        let list = transfer.info(CURLINFO_COOKIELIST, default: Curl.List?.none)
        defer { transfer.curl.listFree(list) }
        return Curl.lines(of: list)
    }

    func run(_ waiter: Waiter) throws -> HTTPResponse {
        let result: Int32
        do {
            result = try transfer.run(waiter)
        } catch let error as KeywayError where error.code == .timedOut {
            result = Int32(CURLE_OPERATION_TIMEDOUT)
        } catch let error as KeywayError where error.code == .cancelled && wasSent && !mayResend {
            // The answer cannot be had again, and may hold the only refresh token, an enrollment or recovery codes.
            let uncancelled = Waiter(deadline: waiter.deadline).limited(to: Self.grace)
            guard let late = try? transfer.resume(uncancelled), late == CURLE_OK else {
                throw KeywayError(
                    .cancelled, "cancelled after a request was sent to \(transfer.endpoint)", remedy: Self.mayHaveActed)
            }
            result = late
        }
        guard result == CURLE_OK else { throw failure(result) }
        return HTTPResponse(status: transfer.info(CURLINFO_RESPONSE_CODE, default: 0), headers: headers, body: body)
    }

    private func failure(_ result: Int32) -> KeywayError {
        let server = transfer.endpoint
        guard wasSent else { return revocation ?? transfer.connectionFailure(result) }
        if let overflow {
            return KeywayError(.responseTooLarge, "the answer from \(server) is larger than the limit of \(overflow)")
        }
        let remedy = mayResend ? "try again" : Self.mayHaveActed
        return result == CURLE_OPERATION_TIMEDOUT
            ? KeywayError(.serverTimedOut, "\(server) did not answer in time", remedy: remedy)
            : KeywayError(.connectionLost, "the connection to \(server) was lost before it answered", remedy: remedy)
    }

    private func installCallbacks() throws {
        let gate: keyway_curl_gate = { context, _, _, _, _ in Exchange.at(context)?.admitRequest() == true ? 0 : 1 }
        let header: keyway_curl_writer = { bytes, _, count, context in
            Exchange.at(context)?.take(header: UnsafeRawBufferPointer(start: bytes, count: count)) == true ? count : 0
        }
        let content: keyway_curl_writer = { bytes, _, count, context in
            Exchange.at(context)?.take(body: UnsafeRawBufferPointer(start: bytes, count: count)) == true ? count : 0
        }
        try transfer.set(CURLOPT_PREREQFUNCTION, pointer: unsafeBitCast(gate, to: UnsafeRawPointer.self))
        try transfer.set(CURLOPT_HEADERFUNCTION, pointer: unsafeBitCast(header, to: UnsafeRawPointer.self))
        try transfer.set(CURLOPT_WRITEFUNCTION, pointer: unsafeBitCast(content, to: UnsafeRawPointer.self))
        for option in [CURLOPT_PREREQDATA, CURLOPT_HEADERDATA, CURLOPT_WRITEDATA] {
            try transfer.set(option, pointer: Unmanaged.passUnretained(self).toOpaque())
        }
    }

    private static func at(_ context: UnsafeMutableRawPointer?) -> Exchange? {
        context.map { Unmanaged<Exchange>.fromOpaque($0).takeUnretainedValue() }
    }

    /// Whether libcurl may send the request now. It refuses a second send of an unsafe request, which libcurl would
    /// otherwise make when a reused connection closes without an answer.
    private func admitRequest() -> Bool {
        revocation = transfer.revocation
        guard revocation == nil else { return false }
        defer { wasSent = true }
        return mayResend || !wasSent
    }

    private func take(header bytes: UnsafeRawBufferPointer) -> Bool {
        headerBytes += bytes.count
        guard headerBytes <= Self.headerLimit else {
            overflow = "\(Self.headerLimit >> 10) KiB of headers"
            return false
        }
        let line = String(decoding: bytes, as: UTF8.self)
        if line.hasPrefix("HTTP/") {
            headers = []  // Those so far belonged to an interim answer.
        } else if let colon = line.firstIndex(of: ":") {
            headers.append((String(line[..<colon]), String(line[colon...].dropFirst()).trimmed))
        }
        return true
    }

    private func take(body bytes: UnsafeRawBufferPointer) -> Bool {
        guard body.count + bytes.count <= bodyLimit else {
            overflow = "\(bodyLimit >> 20) MiB"
            return false
        }
        body.append(contentsOf: bytes)
        return true
    }
}
