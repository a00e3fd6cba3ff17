import FoundationEssentials

/// The sets of options in a reply that is an HTML page or a script.
struct PageOptions {
    /// In the document's order, and never empty.
    let found: [JSONField]
    /// Nil for a script.
    let page: Page?

    /// Nil if `reply` is meant as JSON, or is other text with no sign of WebAuthn. Throws for a page with no options.
    init?(_ reply: Bytes, name: String) throws {
        let start = Bytes(reply.lazy.filter { (0x21..<0x7F).contains($0) }.prefix(2))
        guard !start.starts(with: "{\"".utf8), !start.starts(with: "[".utf8) else { return nil }
        guard reply.count <= Limit.pageBytes else { throw Limit.tooLarge(name, limit: Limit.pageBytes) }
        guard (try? JSONValue(parsing: reply)) == nil else { return nil }
        // Headers from `curl -i`, or PHP's warnings, may come before a page.
        let head = String(decoding: reply.prefix(16384), as: UTF8.self)
        let isHTML =
            start.starts(with: "<".utf8) || ["\n<!doctype", "\n<html"].contains(where: head.lowercased().mentions)
        page = isHTML ? try Page.read(reply, name: name) : nil
        let script = isHTML ? "" : String(bytes: reply, encoding: .utf8) ?? ""
        let sources = page?.sources ?? [OptionsSearch.Source(text: script, place: "script", label: "")]
        let search = try OptionsSearch(sources, inputs: page?.inputs ?? [], name: name)
        found = search.found
        guard found.isEmpty else { return }

        if let member = search.challengeName ?? page?.challengeName { throw KeywayError.otherNames(such: member) }
        guard isHTML || script.mentions("navigator.credentials") || reply.count > Limit.documentBytes else {
            return nil
        }
        let what = isHTML ? "HTML" + (head.htmlTitle.map { " titled \($0.quoted)" } ?? "") : "text"
        throw KeywayError(
            .malformedInput, "\(name) is not JSON, but \(what), and holds no WebAuthn options",
            remedy:
                "if it is the right page, its script fetches or computes the options: give the reply that a browser's "
                + "network panel shows, or write them as JSON; otherwise check the session's cookies")
    }

    /// Throws if only running the script would give a member of `options`. Left out, an allow list would admit any account.
    static func requireWrittenOut(_ options: JSONField) throws {
        for (name, member) in options.members where !["timeout", "hints"].contains(name) && member.value.isComputed {
            throw KeywayError(
                .invalidInput, "\(member.path) is computed by the page's script, and Keyway runs none",
                remedy: "write the options as JSON, with the value that the script gives it")
        }
    }
}
