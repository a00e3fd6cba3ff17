import Glibc

/// The control socket's protocol: an action's words on a line, answered by a line of JSON that holds either `result`
/// or `error`, `code` and `hint`. A connection may carry any number of them. Words that hold white space are sent as a JSON
/// array of strings instead.
package enum ControlSocket {
    private static let longestRequest = 4096
    /// Room for an export of more credentials than one import takes.
    private static let longestReply = 4 * Limit.bulkBytes

    /// Has the server at `path` perform `action`, and gives its result.
    package static func send(_ action: ControlAction, to path: String, waiter: Waiter) throws -> JSONValue {
        let line: Bytes
        do {
            let connection = try Descriptor.unixSocket(at: path, connect)
            guard request(of: action.words).count <= longestRequest else {
                throw Limit.tooLarge("the action", limit: longestRequest)
            }
            try connection.send(request(of: action.words) + [UInt8(ascii: "\n")], waiter: waiter)
            var unread = Bytes()
            line = try readLine(from: connection, unread: &unread, limit: longestReply, waiter: waiter)
        } catch let failure as Errno {
            throw KeywayError(
                .noKey, "no virtual key answers on the control socket \(path): \(failure)",
                remedy: Remedy(
                    "give the path of the control socket that the key's server was started with",
                    hint: "give the path that `keyway virtual serve` was given as --control"))
        }
        let reply = try JSONValue(parsing: line, name: "the answer from \(path)", limit: longestReply)
        guard let result = reply["result"] else {
            throw KeywayError(
                reply["code"] == "invalidInput" ? .invalidInput : .cannotServe,
                reply["error"]?.string ?? "\(path) gave no result", remedy: reply["hint"]?.string)
        }
        return result
    }

    /// Answers each line of one client with the result of `perform`, until the client leaves.
    static func serve(_ connection: Descriptor, waiter: Waiter, _ perform: (ControlAction) throws -> JSONValue) throws {
        var unread = Bytes()
        while true {
            let line = try readLine(from: connection, unread: &unread, limit: longestRequest, waiter: waiter)
            let reply: JSONValue
            do {
                reply = ["result": try perform(ControlAction(words(in: line)))]
            } catch {
                let error = KeywayError(error)
                reply = .object(["error": error.message, "code": error.code.rawValue, "hint": error.remedy])
            }
            try connection.send(reply.encoded + [UInt8(ascii: "\n")], waiter: waiter)
        }
    }

    private static func request(of words: [String]) -> Bytes {
        let needsJSON = words.contains { $0.contains(where: \.isWhitespace) }
        return needsJSON ? words.jsonValue.encoded : Bytes(words.joined(separator: " ").utf8)
    }

    private static func words(in line: Bytes) throws -> [String] {
        guard line.first == UInt8(ascii: "[") else {
            return String(decoding: line, as: UTF8.self).split(whereSeparator: \.isWhitespace).map(String.init)
        }
        return try JSONField(JSONValue(parsing: line, name: "the action")).elements().map { try $0.string() }
    }

    private static func readLine(from connection: Descriptor, unread: inout Bytes, limit: Int, waiter: Waiter) throws
        -> Bytes
    {
        var searched = 0
        while true {
            if let end = unread[searched...].firstIndex(of: UInt8(ascii: "\n")) {
                defer { unread.removeFirst(end + 1) }
                return Bytes(unread[..<end])
            }
            searched = unread.count
            guard searched <= limit else { throw Errno(EMSGSIZE) }
            try waiter.wait(for: connection.raw)
            unread += try connection.receive()
        }
    }
}
