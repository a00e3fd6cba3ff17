import Glibc
import KeywayOAuth

extension Invocation {
    /// Prints the result of `signIn`, or writes it to `--output`. A place that cannot be written, or a file that no
    /// sign-in wrote, fails before the sign-in.
    func deliverSecret(from signIn: () async throws -> JSONValue) async throws {
        guard let path = self[OAuthOption.output], !Output.isStandard(path) else {
            try output.requireOpen()
            return try output.forSecret().result(await signIn().json())
        }
        do {
            if let stream = try openStream(at: path) { return try stream.write(await signIn().fileContents) }
        } catch let error as Errno {
            throw KeywayError(.tokenFileUnwritable, "cannot write \(path): \(error)", remedy: "name a regular file")
        }
        // The file's lock is not held during the sign-in, which may wait minutes for the user while `token get` runs.
        let file = try TokenFile(path: path)
        try await file.requireWritable()
        try await file.write(signIn())
    }

    /// Opens `path` if it is a device such as /dev/null, or the user's own pipe, as the shell's `>(…)` gives. Those
    /// are written to, and not replaced.
    private func openStream(at path: String) throws(Errno) -> Descriptor? {
        var status = stat()
        guard stat(path, &status) == 0 else { return nil }
        let kind = status.st_mode & S_IFMT
        guard kind == S_IFCHR || kind == S_IFIFO && status.st_uid == geteuid() else { return nil }
        // With O_NONBLOCK, a pipe that nobody reads is an error and not an endless wait.
        return try Descriptor(open: path, O_WRONLY | O_NONBLOCK | O_NOCTTY)
    }
}
