internal import CCurl

/// The functions of libcurl, which is loaded on first use.
struct Curl: @unchecked Sendable {
    typealias Handle = UnsafeMutableRawPointer
    typealias List = UnsafeMutablePointer<curl_slist>
    typealias Count = UnsafeMutablePointer<Int32>

    /// libcurl's variadic functions, which Swift can call only through the C shim.
    let setOption: UnsafeRawPointer
    let getInfo: UnsafeRawPointer
    let easyInit: @convention(c) () -> Handle?
    let easyCleanup: @convention(c) (Handle) -> Void
    let send: @convention(c) (Handle, UnsafeRawPointer?, Int, UnsafeMutablePointer<Int>) -> Int32
    let receive: @convention(c) (Handle, UnsafeMutableRawPointer?, Int, UnsafeMutablePointer<Int>) -> Int32
    let describe: @convention(c) (Int32) -> UnsafePointer<CChar>
    let multiInit: @convention(c) () -> Handle?
    let multiCleanup: @convention(c) (Handle) -> Int32
    let add: @convention(c) (Handle, Handle) -> Int32
    let remove: @convention(c) (Handle, Handle) -> Int32
    let perform: @convention(c) (Handle, Count) -> Int32
    let poll: @convention(c) (Handle, UnsafeMutablePointer<curl_waitfd>?, UInt32, Int32, Count?) -> Int32
    let nextMessage: @convention(c) (Handle, Count) -> UnsafeMutablePointer<CURLMsg>?
    let listAppend: @convention(c) (List?, UnsafePointer<CChar>) -> List?
    let listFree: @convention(c) (List?) -> Void

    private static let shared = Result { try Curl() }

    static func loaded() throws -> Curl { try shared.get() }

    private init() throws {
        let library = try SharedLibrary("libcurl.so.4", package: "libcurl4", purpose: "to reach a server")
        setOption = try library.function("curl_easy_setopt")
        getInfo = try library.function("curl_easy_getinfo")
        easyInit = try library.function("curl_easy_init")
        easyCleanup = try library.function("curl_easy_cleanup")
        send = try library.function("curl_easy_send")
        receive = try library.function("curl_easy_recv")
        describe = try library.function("curl_easy_strerror")
        multiInit = try library.function("curl_multi_init")
        multiCleanup = try library.function("curl_multi_cleanup")
        add = try library.function("curl_multi_add_handle")
        remove = try library.function("curl_multi_remove_handle")
        perform = try library.function("curl_multi_perform")
        poll = try library.function("curl_multi_poll")
        nextMessage = try library.function("curl_multi_info_read")
        listAppend = try library.function("curl_slist_append")
        listFree = try library.function("curl_slist_free_all")
        let start: @convention(c) (Int) -> Int32 = try library.function("curl_global_init")
        guard start(CURL_GLOBAL_DEFAULT) == CURLE_OK else { throw Self.failure("start") }
    }

    static func lines(of list: List?) -> [String] {
        list.map { sequence(first: $0) { $0.pointee.next }.map { String(cString: $0.pointee.data) } } ?? []
    }

    static func failure(_ action: String) -> KeywayError { KeywayError(.system, "libcurl could not \(action)") }
}
