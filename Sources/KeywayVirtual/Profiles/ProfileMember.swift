/// How one of a profile's properties is read from and written to JSON.
struct ProfileMember: Sendable {
    typealias Path<Value> = WritableKeyPath<VirtualKey.Profile, Value> & Sendable

    let name: String
    let read: @Sendable (inout VirtualKey.Profile, JSONField) throws -> Void
    let write: @Sendable (VirtualKey.Profile) -> JSONValue
}

extension ProfileMember {
    init<Value>(
        _ name: String, _ path: any Path<Value>, read: @escaping @Sendable (JSONField) throws -> Value,
        write: @escaping @Sendable (Value) -> JSONValue
    ) {
        self.init(name: name, read: { $0[keyPath: path] = try read($1) }, write: { write($0[keyPath: path]) })
    }

    init(_ name: String, _ path: any Path<Bool>) {
        self.init(name, path, read: { try $0.bool() }, write: { JSONValue($0) })
    }

    init(_ name: String, _ path: any Path<[String]>) {
        self.init(name, path, read: { try $0.elements().map { try $0.string() } }, write: { $0.jsonValue })
    }

    init(_ name: String, _ path: any Path<Int>, _ range: ClosedRange<Int>) {
        self.init(name, path, read: { try $0.int(in: range) }, write: { JSONValue($0) })
    }

    /// A property that is nil for JSON's `null`.
    init<Value>(
        _ name: String, optional path: any Path<Value?>, read: @escaping @Sendable (JSONField) throws -> Value,
        write: @escaping @Sendable (Value) -> JSONValue
    ) {
        self.init(name, path, read: { $0.value.isNull ? nil : try read($0) }, write: { $0.map(write) ?? .null })
    }

    init(_ name: String, optional path: any Path<Bool?>) {
        self.init(name, optional: path, read: { try $0.bool() }, write: { JSONValue($0) })
    }

    init(_ name: String, optional path: any Path<Int?>, _ range: ClosedRange<Int>) {
        self.init(name, optional: path, read: { try $0.int(in: range) }, write: { JSONValue($0) })
    }
}
