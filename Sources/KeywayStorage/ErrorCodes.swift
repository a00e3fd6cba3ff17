extension KeywayError.Code {
    /// A file of Keyway's is damaged, or is some other kind of file. It was left as it was.
    public static let damagedFile = Self("damagedFile", .input, exception: "UnknownError")
    /// A file was written by a later release of Keyway. It was left as it was.
    public static let newerFile = Self("newerFile", .input, exception: "UnknownError")
    /// A file cannot be made, read or changed: the disk is full, say, or the folder is read-only.
    public static let storageUnavailable = Self("storageUnavailable", .failure, exception: "UnknownError")
}
