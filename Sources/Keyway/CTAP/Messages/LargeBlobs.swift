extension CTAP2.LargeBlobs {
    package struct Request: AuthenticatedRequest {
        package static let command = CTAPCommand.largeBlobs

        /// How many bytes to read.
        package var get: Int?
        /// The fragment to write.
        package var set: Bytes?
        package var offset: Int?
        /// Of the whole array, sent with its first fragment.
        package var length: Int?
        package var pinUvAuthParam: Bytes?
        package var pinUvAuthProtocol: Int?
        package var unknownMembers: CBOR.Map = [:]

        package init() {}

        package var authenticatedMessage: Bytes {
            get throws {
                let head: Bytes = [Self.command.rawValue, 0] + Bytes(littleEndian: UInt32(clamping: offset ?? 0))
                return try Bytes(repeating: 0xFF, count: 32) + head + Crypto.sha256(self.set ?? [])
            }
        }

        package mutating func code(with coder: inout MemberCoder) {
            coder.unsigned(0x01, &get)
            coder.optional(0x02, &set)
            coder.unsigned(0x03, &offset)
            coder.unsigned(0x04, &length)
            coder.optional(0x05, &pinUvAuthParam)
            coder.optional(0x06, &pinUvAuthProtocol)
        }
    }

    package struct Response: CTAPMap {
        package var fragment: Bytes?
        package var unknownMembers: CBOR.Map = [:]

        package init() {}

        package mutating func code(with coder: inout MemberCoder) {
            coder.optional(0x01, &fragment)
        }
    }

    /// One credential's blob in the large-blob array.
    package struct Entry: CTAPMap {
        /// The DEFLATE-compressed blob under AES-256-GCM, with its tag.
        package var ciphertext = Bytes()
        package var nonce = Bytes()
        package var originalSize = 0
        package var unknownMembers: CBOR.Map = [:]

        package init() {}

        package mutating func code(with coder: inout MemberCoder) {
            coder.required(0x01, &ciphertext)
            coder.required(0x02, &nonce)
            coder.required(0x03, &originalSize)
        }
    }
}
