/// CTAP's framing for USB: messages cut into reports, on channels.
package enum CTAPHID {
    package static let reportSize = 64
    package static let broadcastChannel: UInt32 = 0xFFFF_FFFF

    /// A CTAPHID command's number, without the high bit that marks a message's first report.
    package struct Command: Sendable, Hashable {
        package let rawValue: UInt8

        package init(_ rawValue: UInt8) { self.rawValue = rawValue & 0x7F }

        package static let ping = Self(0x01)
        package static let message = Self(0x03)
        package static let lock = Self(0x04)
        package static let initialize = Self(0x06)
        package static let wink = Self(0x08)
        package static let cbor = Self(0x10)
        package static let cancel = Self(0x11)
        package static let keepAlive = Self(0x3B)
        package static let error = Self(0x3F)
    }

    /// The last byte of the answer to INIT.
    package struct Capabilities: OptionSet, Sendable {
        package let rawValue: UInt8

        package init(rawValue: UInt8) { self.rawValue = rawValue }

        package static let wink = Self(rawValue: 0x01)
        package static let cbor = Self(rawValue: 0x04)
        package static let noU2F = Self(rawValue: 0x08)
    }

    /// The payload of a keep-alive, over USB and NFC alike.
    package enum Progress: UInt8, Sendable {
        case processing = 1
        case presenceNeeded = 2
    }

    package static func maximumPayload(reportSize: Int = reportSize) -> Int { reportSize - 7 + 128 * (reportSize - 5) }

    package struct Message: Sendable, Equatable {
        package let channel: UInt32
        package let command: Command
        package var payload: Bytes

        package init(channel: UInt32, command: Command, payload: Bytes = []) {
            self.channel = channel
            self.command = command
            self.payload = payload
        }

        /// Splits the message into HID reports. Nil if the payload is longer than the framing can carry.
        package func reports(size: Int = reportSize) -> [Bytes]? {
            guard payload.count <= maximumPayload(reportSize: size) else { return nil }
            let body = Bytes(bigEndian: UInt16(payload.count)) + payload
            return body.chunks(of: size - 5).enumerated().map { index, piece in
                var report = Bytes(bigEndian: channel)
                report.append(index == 0 ? command.rawValue | 0x80 : UInt8(index - 1))
                return report + piece + Bytes(zeros: size - 5 - piece.count)
            }
        }
    }

    package enum Report: Sendable {
        case first(Assembly)
        case continuation(channel: UInt32, sequence: UInt8, data: Bytes)

        package init?(_ bytes: Bytes) {
            var reader = ByteReader(bytes)
            guard let channel = reader.bigEndian(UInt32.self), let kind = reader.byte() else { return nil }
            guard kind & 0x80 != 0 else {
                self = .continuation(channel: channel, sequence: kind, data: Bytes(reader.rest))
                return
            }
            guard let length = reader.bigEndian(UInt16.self).map(Int.init) else { return nil }
            let start = Message(channel: channel, command: Command(kind), payload: Bytes(reader.rest.prefix(length)))
            self = .first(Assembly(message: start, length: length))
        }
    }

    /// A message of which some reports have arrived.
    package struct Assembly: Sendable {
        package private(set) var message: Message
        package let length: Int
        private var nextSequence = 0

        fileprivate init(message: Message, length: Int) {
            self.message = message
            self.length = length
        }

        package var isComplete: Bool { message.payload.count == length }

        /// Adds a continuation report's data. False if the report is out of sequence.
        package mutating func append(sequence: UInt8, data: Bytes) -> Bool {
            guard Int(sequence) == nextSequence else { return false }
            nextSequence += 1
            message.payload += data.prefix(length - message.payload.count)
            return true
        }
    }
}
