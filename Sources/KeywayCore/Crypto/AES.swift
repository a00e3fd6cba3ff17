internal import CCrypto

/// AES, in the two modes that Keyway's protocols use.
package enum AES {
    private static let tagLength = 16

    /// CBC with a key of 16 or 32 bytes. There is no padding, so `input` must be whole blocks. One block under a zero IV is
    /// plain AES.
    package static func cbc(encrypting: Bool, _ input: Bytes, key: Bytes, iv: Bytes = Bytes(zeros: 16)) throws -> Bytes
    {
        let context = EVP_CIPHER_CTX_new()
        defer { EVP_CIPHER_CTX_free(context) }
        guard key.count == 16 || key.count == 32, iv.count == 16, input.count.isMultiple(of: 16),
            EVP_CipherInit_ex(
                context, key.count == 16 ? EVP_aes_128_cbc() : EVP_aes_256_cbc(), nil, key, iv, encrypting ? 1 : 0)
                == 1,
            EVP_CIPHER_CTX_set_padding(context, 0) == 1, let output = transform(input, in: context)
        else { throw Crypto.failure("run AES-CBC") }
        return output
    }

    /// GCM with a 32-byte key and a 12-byte nonce. The result is the ciphertext and then the tag.
    package static func seal(_ plaintext: Bytes, key: Bytes, nonce: Bytes, authenticating header: Bytes = []) throws
        -> Bytes
    {
        let context = EVP_CIPHER_CTX_new()
        defer { EVP_CIPHER_CTX_free(context) }
        var tag = Bytes(zeros: tagLength)
        guard startGCM(context, encrypting: true, key: key, nonce: nonce, header: header),
            let ciphertext = transform(plaintext, in: context),
            EVP_CIPHER_CTX_ctrl(context, EVP_CTRL_GCM_GET_TAG, Int32(tagLength), &tag) == 1
        else { throw Crypto.failure("run AES-GCM") }
        return ciphertext + tag
    }

    /// The plaintext, or nil if anything about `sealed`, the key or the header is wrong.
    package static func open(_ sealed: Bytes, key: Bytes, nonce: Bytes, authenticating header: Bytes = []) -> Bytes? {
        let context = EVP_CIPHER_CTX_new()
        defer {
            EVP_CIPHER_CTX_free(context)
            ERR_clear_error()
        }
        var tag = Bytes(sealed.suffix(tagLength))
        guard tag.count == tagLength, startGCM(context, encrypting: false, key: key, nonce: nonce, header: header),
            EVP_CIPHER_CTX_ctrl(context, EVP_CTRL_GCM_SET_TAG, Int32(tagLength), &tag) == 1
        else { return nil }
        return transform(sealed.dropLast(tagLength), in: context)
    }

    private static func startGCM(_ context: OpaquePointer?, encrypting: Bool, key: Bytes, nonce: Bytes, header: Bytes)
        -> Bool
    {
        var length: Int32 = 0
        guard key.count == 32, nonce.count == 12, let headerLength = Int32(exactly: header.count) else { return false }
        return EVP_CipherInit_ex(context, EVP_aes_256_gcm(), nil, key, nonce, encrypting ? 1 : 0) == 1
            && EVP_CipherUpdate(context, nil, &length, header, headerLength) == 1
    }

    private static func transform(_ input: Bytes, in context: OpaquePointer?) -> Bytes? {
        var (output, tail) = (Bytes(zeros: input.count + 16), Bytes(zeros: 16))
        var (length, tailLength): (Int32, Int32) = (0, 0)
        guard let count = Int32(exactly: input.count), EVP_CipherUpdate(context, &output, &length, input, count) == 1,
            EVP_CipherFinal_ex(context, &tail, &tailLength) == 1
        else { return nil }
        output.removeLast(output.count - Int(length))
        return output
    }
}
