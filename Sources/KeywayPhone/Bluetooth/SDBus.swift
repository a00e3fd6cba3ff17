/// The functions of sd-bus that Keyway calls. Each that can fail gives a negative errno.
struct SDBus: Sendable {
    typealias Handle = OpaquePointer?
    typealias Output<Value> = UnsafeMutablePointer<Value>
    typealias Text = UnsafePointer<CChar>?

    static let shared = Result { try SDBus() }

    let openSystem: @convention(c) (Output<Handle>) -> Int32
    let close: @convention(c) (Handle) -> Handle
    let descriptor: @convention(c) (Handle) -> Int32
    let events: @convention(c) (Handle) -> Int32
    let process: @convention(c) (Handle, Output<Handle>) -> Int32
    let send: @convention(c) (Handle, Handle, Output<UInt64>) -> Int32

    let newCall: @convention(c) (Handle, Output<Handle>, Text, Text, Text, Text) -> Int32
    let release: @convention(c) (Handle) -> Handle
    let setAutoStart: @convention(c) (Handle, Int32) -> Int32
    let append: @convention(c) (Handle, CChar, UnsafeRawPointer) -> Int32
    let openContainer: @convention(c) (Handle, CChar, Text) -> Int32
    let closeContainer: @convention(c) (Handle) -> Int32

    let replyCookie: @convention(c) (Handle, Output<UInt64>) -> Int32
    /// Points to an `sd_bus_error`, which starts with its name and its message.
    let error: @convention(c) (Handle) -> UnsafePointer<Text>?
    let path: @convention(c) (Handle) -> Text
    let member: @convention(c) (Handle) -> Text
    let peek: @convention(c) (Handle, Output<CChar>, Output<Text>) -> Int32
    let read: @convention(c) (Handle, CChar, UnsafeMutableRawPointer) -> Int32
    let enterContainer: @convention(c) (Handle, CChar, Text) -> Int32
    let exitContainer: @convention(c) (Handle) -> Int32

    private init() throws {
        let library = try SharedLibrary("libsystemd.so.0", package: "libsystemd0", purpose: "to reach Bluetooth")
        openSystem = try library.function("sd_bus_open_system")
        close = try library.function("sd_bus_close_unref")
        descriptor = try library.function("sd_bus_get_fd")
        events = try library.function("sd_bus_get_events")
        process = try library.function("sd_bus_process")
        send = try library.function("sd_bus_send")
        newCall = try library.function("sd_bus_message_new_method_call")
        release = try library.function("sd_bus_message_unref")
        setAutoStart = try library.function("sd_bus_message_set_auto_start")
        append = try library.function("sd_bus_message_append_basic")
        openContainer = try library.function("sd_bus_message_open_container")
        closeContainer = try library.function("sd_bus_message_close_container")
        replyCookie = try library.function("sd_bus_message_get_reply_cookie")
        error = try library.function("sd_bus_message_get_error")
        path = try library.function("sd_bus_message_get_path")
        member = try library.function("sd_bus_message_get_member")
        peek = try library.function("sd_bus_message_peek_type")
        read = try library.function("sd_bus_message_read_basic")
        enterContainer = try library.function("sd_bus_message_enter_container")
        exitContainer = try library.function("sd_bus_message_exit_container")
    }

    @discardableResult
    static func check(_ status: Int32) throws(Errno) -> Int32 {
        guard status >= 0 else { throw Errno(-status) }
        return status
    }
}
