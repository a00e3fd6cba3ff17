import Glibc
import Keyway
import KeywayHTTP

extension Option {
    fileprivate static let field = Option(
        "field", "NAME[=SOURCE[:AS]]",
        "Print an object with this member in place of the credential; dots in NAME nest. SOURCE is credential, one of "
            + "its members such as id or signature, or input.PATH for a value of the server's reply, or a page's input "
            + "or meta element. By default it is the member NAME, or else credential. AS is base64, hex, or string for "
            + "JSON inside a string", isRepeatable: true)
    fileprivate static let set = Option("set", "NAME=TEXT", "Add a fixed member", isRepeatable: true)
    fileprivate static let form = Option(
        "form",
        "Print the members form-encoded, with the hidden inputs of the page's first form that has a --field NAME")
    fileprivate static let action = Option("action", "FILE", "With --form: write that form's address to FILE")

    static let outputOptions = [field, set, form, action]
}

/// How the credential is written for the server: `--field`, `--set`, `--form` and `--action`. Every mistake in them is
/// found by the initializer or by ``prepare(with:)``, before the key is touched.
struct CredentialLayout {
    private let invocation: Invocation
    private var fields: [CredentialField]

    init(_ invocation: Invocation) throws {
        for (option, needed) in [(Option.action, Option.form), (.form, .field)] where invocation.has(option) {
            guard invocation.has(needed) else { throw invocation.usageError("--\(option.name) needs --\(needed.name)") }
        }
        self.invocation = invocation
        fields = try (invocation.has(.field) ? invocation.all(.field) : CredentialField.topMembers).map {
            try CredentialField(parsing: $0)
        }
        fields += try invocation.all(.set).map { try CredentialField(setting: $0) }
        let paths = fields.map { path(of: $0.name) }
        for (index, path) in paths.enumerated() {
            let name = fields[index].name.quoted
            guard !path.contains(""), path.count <= Limit.nesting else {
                throw invocation.usageError("the NAME \(name) has an empty part, or too many")
            }
            guard !paths[..<index].contains(where: { $0.starts(with: path) || path.starts(with: $0) }) else {
                throw invocation.usageError("the member \(name) is given twice, or both as a value and as an object")
            }
        }
    }

    /// Takes what the fields need from the server's `reply`, and writes the file of `--action`.
    mutating func prepare(with reply: OptionsDocument) throws {
        let names = Set(fields.prefix(invocation.all(.field).count).map(\.name))
        let form = reply.page?.forms.first { $0.inputs.contains { names.contains($0.name) } }
        for index in fields.indices { try fields[index].resolve(in: reply, form: form) }
        guard invocation.has(.form) else { return }
        let given = Set(fields.map(\.name))
        let hidden = (form?.inputs ?? []).filter { $0.isHidden && !given.contains($0.name) }
        fields = hidden.map { CredentialField(name: $0.name, value: $0.value ?? "") } + fields
        if form == nil, reply.page?.forms.isEmpty == false {
            let wanted = names.sorted().map(\.quoted).joined(separator: " or ")
            invocation.output.event("notice", "No form of the page has \(wanted), so no hidden input is added.")
        }

        guard let path = invocation[.action] else { return }
        guard
            let address = try form.flatMap({
                try reply.page?.address(of: $0, from: invocation.required(.ceremonyOrigin))
            })
        else {
            throw invocation.usageError("--action finds no form in the input with an input that a --field names")
        }
        guard !Output.isStandard(path) else { throw invocation.usageError("--action needs a file of its own") }
        do {
            try Descriptor(open: path, O_WRONLY | O_CREAT | O_TRUNC | O_NONBLOCK).write(
                Bytes((address + "\n").utf8), waiter: Waiter())
        } catch let error as Errno {
            throw KeywayError(
                .invalidInput, "cannot write the form's address to \(path): \(error)", remedy: "check the path")
        }
    }

    func text(of credential: JSONValue) -> String {
        let members = fields.compactMap { field in field.value(in: credential).map { (name: field.name, value: $0) } }
        guard !invocation.has(.form) else { return String(query: members.map { ($0.name, $0.value.formText) }) }
        var object: JSONValue = [:]
        for (name, value) in members { object.set(path(of: name)[...], to: value) }
        return object.description.printableJSON
    }

    private func path(of name: String) -> [String] {
        invocation.has(.form) ? [name] : name.split(separator: ".", omittingEmptySubsequences: false).map(String.init)
    }
}

extension JSONValue {
    fileprivate mutating func set(_ path: ArraySlice<String>, to value: JSONValue) {
        guard let name = path.first else {
            self = value
            return
        }
        var member = self[name] ?? [:]
        member.set(path.dropFirst(), to: value)
        self[name] = member
    }

    fileprivate var formText: String {
        string ?? array?.map(\.formText).joined(separator: ",") ?? (isNull ? "" : description)
    }
}
