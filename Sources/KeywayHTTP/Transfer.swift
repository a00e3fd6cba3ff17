internal import CCurl
import FoundationEssentials
import Glibc

/// Holds a connection to one server between requests: a libcurl multi handle.
final class Channel: @unchecked Sendable {
    let curl: Curl
    let raw: Curl.Handle
    /// The socket that the last transfer left open.
    var socket: Int32?

    init() throws {
        curl = try Curl.loaded()
        guard let raw = curl.multiInit() else { throw Curl.failure("allocate a handle") }
        self.raw = raw
    }

    deinit { _ = curl.multiCleanup(raw) }

    /// Whether the idle connection is still open, which it is if there is nothing to read. Some versions of libcurl miss
    /// a TLS close_notify, reuse the connection, and rely on a resend, which ``Exchange`` forbids.
    var isOpen: Bool { socket.map { (try? Waiter().wait(for: $0, atMost: .zero)) == false } ?? false }
}

/// One use of a channel: a libcurl easy handle, with the settings that every connection shares.
final class Transfer {
    let raw: Curl.Handle
    let curl: Curl
    let endpoint: Endpoint
    private let channel: Channel
    private let extraRoots: CAFile?
    private let isChannelNew: Bool
    private let detail: UnsafeMutablePointer<CChar>
    private var headers: Curl.List?

    init(to endpoint: Endpoint, on channel: Channel, extraRoots: CAFile?) throws {
        guard let raw = channel.curl.easyInit() else { throw Curl.failure("allocate a handle") }
        self.raw = raw
        self.curl = channel.curl
        self.endpoint = endpoint
        self.channel = channel
        self.extraRoots = extraRoots
        isChannelNew = channel.socket == nil
        detail = .allocate(capacity: Int(CURL_ERROR_SIZE))
        detail.initialize(repeating: 0, count: Int(CURL_ERROR_SIZE))
        try set(CURLOPT_ERRORBUFFER, pointer: detail)
        try set(CURLOPT_URL, pointer: endpoint.url)
        try set(CURLOPT_NOSIGNAL, 1)
        try set(CURLOPT_HTTP_VERSION, CURL_HTTP_VERSION_1_1)
        try set(CURLOPT_CONNECTTIMEOUT_MS, 15_000)
        // From 7.87 on, this keeps a slow name lookup from holding up a cancellation.
        try? set(CURLOPT_QUICK_EXIT, 1)
        // Bypass any proxy for loopback: it would reach its own host, and plain HTTP must not leave this one.
        if endpoint.isLoopback { try set(CURLOPT_NOPROXY, pointer: "*") }
        if let extraRoots { try trust(extraRoots) }
    }

    deinit {
        _ = curl.remove(channel.raw, raw)
        curl.easyCleanup(raw)
        curl.listFree(headers)
        detail.deallocate()
    }

    func set(_ option: Int, _ value: Int) throws {
        try check(keyway_curl_long(curl.setOption, raw, Int32(option), value))
    }

    func set(_ option: Int, pointer: UnsafeRawPointer?) throws {
        try check(keyway_curl_pointer(curl.setOption, raw, Int32(option), pointer))
    }

    func add(header line: String) throws {
        guard let longer = curl.listAppend(headers, line) else { throw Curl.failure("add a header") }
        headers = longer
        try set(CURLOPT_HTTPHEADER, pointer: longer)
    }

    /// Reads `item` with `curl_easy_getinfo`. `Value` must be the C type that libcurl writes for it.
    func info<Value: BitwiseCopyable>(_ item: Int, default initial: Value) -> Value {
        var value = initial
        withUnsafeMutableBytes(of: &value) { _ = keyway_curl_pointer(curl.getInfo, raw, Int32(item), $0.baseAddress) }
        return value
    }

    /// Runs the transfer to its end, and returns libcurl's result code. Throws if the waiter is stopped or times out.
    func run(_ waiter: Waiter) throws -> Int32 {
        guard curl.add(channel.raw, raw) == 0 else { throw Curl.failure("start a transfer") }
        return try resume(waiter)
    }

    /// Goes on with a transfer whose wait was cut short.
    func resume(_ waiter: Waiter) throws -> Int32 {
        var stop = curl_waitfd(fd: waiter.stop?.descriptor ?? -1, events: Int16(CURL_WAIT_POLLIN), revents: 0)
        var count: Int32 = 0
        while true {
            try waiter.check()
            guard curl.perform(channel.raw, &count) == 0 else { throw Curl.failure("run a transfer") }
            if let done = curl.nextMessage(channel.raw, &count)?.pointee {
                let socket = info(CURLINFO_ACTIVESOCKET, default: Int32(-1))
                channel.socket = socket < 0 ? nil : socket
                return done.data.result
            }
            guard curl.poll(channel.raw, &stop, 1, 250, nil) == 0 else { throw Curl.failure("wait for a server") }
        }
    }

    /// Why the CA file's revocation lists refuse the server, if they do. Ask once connected, and before sending.
    ///
    /// libcurl's own check is of no use here: given one list, it demands one from every issuer.
    var revocation: KeywayError? {
        guard let file = extraRoots, !file.revocationLists.isEmpty, endpoint.isEncrypted else { return nil }
        let chain = presentedCertificates
        guard let server = chain.first else {
            // A connection that is used again shows none, and was checked when it was made.
            return isChannelNew ? Curl.failure("read the certificates of \(endpoint)") : nil
        }
        let path = try? server.path(through: chain, to: file.certificates, orSystemRoots: true, at: Date())
        do {
            try file.revocationLists.check(path ?? chain, at: Date())
            return nil
        } catch {
            return KeywayError(
                .untrustedCertificate, "the certificate of \(endpoint) is not trusted: \(error)",
                remedy: "tell the server's admin, and check that the CA file's revocation lists are current")
        }
    }

    /// What the server sent in this transfer's handshake, its own certificate first.
    private var presentedCertificates: [Certificate] {
        guard let sent = info(CURLINFO_CERTINFO, default: UnsafePointer<curl_certinfo>?.none)?.pointee else {
            return []
        }
        let fields = UnsafeBufferPointer(start: sent.certinfo, count: Int(sent.num_of_certs)).flatMap(Curl.lines)
        let blocks = fields.filter { $0.hasPrefix("Cert:") }.joined(separator: "\n").replacing("Cert:", with: "")
        return PEM(Bytes(blocks.utf8))?.certificates ?? []
    }

    /// Why no connection was made. libcurl's own detail is shown for certificates alone: elsewhere it may quote a
    /// proxy's password.
    func connectionFailure(_ result: Int32) -> KeywayError {
        var reason = String(cString: curl.describe(result))
        var remedy = "check the address, the network and any https_proxy setting"
        switch Int(result) {
        case CURLE_PEER_FAILED_VERIFICATION:
            return KeywayError(
                .untrustedCertificate, "the certificate of \(endpoint) is not trusted: \(String(cString: detail))",
                remedy: Remedy(
                    "check the address; if the server has a private CA, add its certificate as a CA file",
                    hint: "check the address; if the server has a private CA, name its certificate with --ca-file"))
        case CURLE_COULDNT_RESOLVE_HOST: reason = "its name is not known"
        case CURLE_COULDNT_RESOLVE_PROXY: reason = "the proxy's name is not known"
        case CURLE_OPERATION_TIMEDOUT: reason = "no answer came in time"
        case CURLE_COULDNT_CONNECT:
            let code = info(CURLINFO_OS_ERRNO, default: 0)
            if code != 0 { reason = Errno(Int32(clamping: code)).description }
        case CURLE_SSL_CONNECT_ERROR:
            (reason, remedy) = ("the TLS handshake failed", "check that the server speaks HTTPS on that port")
        default:
            let status = info(CURLINFO_HTTP_CONNECTCODE, default: 0)
            if status >= 300 { reason = "the proxy refused with HTTP \(status)" }
        }
        return KeywayError(.serverUnreachable, "cannot connect to \(endpoint): \(reason)", remedy: remedy)
    }

    /// Trusts `extraRoots` beside the system's roots. Roots given in memory replace libcurl's CA bundle but not its CA
    /// folder, so if libcurl was built without a folder, the bundle is added to them.
    private func trust(_ extraRoots: CAFile) throws {
        if !extraRoots.revocationLists.isEmpty { try set(CURLOPT_CERTINFO, 1) }
        var roots = extraRoots.text
        let unset: UnsafePointer<CChar>? = nil
        if info(CURLINFO_CAPATH, default: unset) == nil, let bundle = info(CURLINFO_CAINFO, default: unset) {
            roots += [0x0A] + ((try? Data(contentsOf: URL(filePath: String(cString: bundle)))) ?? Data())
        }
        try roots.withUnsafeBytes { bytes in
            var blob = curl_blob(data: bytes.baseAddress, len: bytes.count, flags: UInt32(CURL_BLOB_COPY))
            try set(CURLOPT_CAINFO_BLOB, pointer: &blob)
        }
    }

    private func check(_ result: Int32) throws {
        guard result != CURLE_UNKNOWN_OPTION else {
            throw KeywayError(.missingLibrary, "libcurl is too old", remedy: "upgrade libcurl4 to 7.80 or later")
        }
        guard result == CURLE_OK else {
            throw Curl.failure("set up a request: \(String(cString: curl.describe(result)))")
        }
    }
}
