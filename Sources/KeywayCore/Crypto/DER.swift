internal import CCrypto

/// One element of DER, for the certificate extensions that OpenSSL has no type for. OpenSSL reads each header.
package struct DER {
    package enum Tag: Equatable {
        case universal(Int32)
        case context(Int32)
        case other

        package static var integer: Tag { .universal(V_ASN1_INTEGER) }
        package static var octetString: Tag { .universal(V_ASN1_OCTET_STRING) }
        package static var sequence: Tag { .universal(V_ASN1_SEQUENCE) }
        package static var set: Tag { .universal(V_ASN1_SET) }
    }

    package let tag: Tag
    package let contents: ArraySlice<UInt8>
    private let encoded: ArraySlice<UInt8>
    private let isConstructed: Bool

    /// Exactly one element, or nil.
    package init?(_ bytes: Bytes) {
        guard let element = DER(firstIn: bytes[...]), element.encoded.count == bytes.count else { return nil }
        self = element
    }

    private init?(firstIn bytes: ArraySlice<UInt8>) {
        var (length, number, tagClass): (Int, Int32, Int32) = (0, 0, 0)
        let (status, headerLength) = bytes.withUnsafeBufferPointer { buffer -> (Int32, Int) in
            guard let start = buffer.baseAddress, !buffer.isEmpty else { return (-1, 0) }
            var cursor: UnsafePointer<UInt8>? = start
            let status = ASN1_get_object(&cursor, &length, &number, &tagClass, buffer.count)
            return (status, cursor.map { $0 - start } ?? 0)
        }
        // Any other bit marks an error, or BER's indefinite length.
        guard status & ~V_ASN1_CONSTRUCTED == 0 else {
            ERR_clear_error()
            return nil
        }
        tag =
            switch tagClass {
            case V_ASN1_UNIVERSAL: .universal(number)
            case V_ASN1_CONTEXT_SPECIFIC: .context(number)
            default: .other
            }
        encoded = bytes.prefix(headerLength + length)
        contents = encoded.dropFirst(headerLength)
        isConstructed = status != 0
    }

    /// The elements inside, if this is a well-formed constructed element with the tag `expected`.
    package func elements(of expected: Tag) -> [DER]? {
        guard tag == expected, isConstructed else { return nil }
        var (elements, rest): ([DER], _) = ([], contents)
        while !rest.isEmpty {
            guard let element = DER(firstIn: rest) else { return nil }
            elements.append(element)
            rest = rest.dropFirst(element.encoded.count)
        }
        return elements
    }

    /// The one element inside the explicit tag `[number]`.
    package func explicit(_ number: Int32) -> DER? {
        elements(of: .context(number)).flatMap { $0.count == 1 ? $0.first : nil }
    }

    /// The bytes of an OCTET STRING.
    package var octets: Bytes? { tag == .octetString && !isConstructed ? Bytes(contents) : nil }

    /// The value of an INTEGER that fits.
    package var integer: Int64? {
        guard let number = Crypto.parse(der: Bytes(encoded), { d2i_ASN1_INTEGER(nil, $0, $1) }) else { return nil }
        defer {
            ASN1_INTEGER_free(number)
            ERR_clear_error()
        }
        var value: Int64 = 0
        return ASN1_INTEGER_get_int64(&value, number) == 1 ? value : nil
    }

    /// The dotted form of an OBJECT IDENTIFIER.
    package var objectIdentifier: String? {
        guard let object = Crypto.parse(der: Bytes(encoded), { d2i_ASN1_OBJECT(nil, $0, $1) }) else { return nil }
        defer { ASN1_OBJECT_free(object) }
        var text = [CChar](repeating: 0, count: 128)
        let length = Int(OBJ_obj2txt(&text, Int32(text.count), object, 1))
        guard (1..<text.count).contains(length) else { return nil }
        return String(decoding: text.prefix(length).map(UInt8.init(bitPattern:)), as: UTF8.self)
    }
}
