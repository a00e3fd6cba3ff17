extension KeywayError.Code {
    /// BlueZ is not running, cannot be reached, or refuses to scan.
    public static let bluetoothUnavailable = Self("bluetoothUnavailable", .noKey, exception: "NotAllowedError")
    /// BlueZ is running, and has no adapter.
    public static let noBluetoothAdapter = Self("noBluetoothAdapter", .noKey, exception: "NotAllowedError")
    /// Every Bluetooth adapter is switched off.
    public static let bluetoothOff = Self("bluetoothOff", .noKey, exception: "NotAllowedError")
    /// The server that relays between this computer and the phone refuses, stalls or misbehaves.
    public static let tunnelFailed = Self("tunnelFailed", .failure, exception: "UnknownError")
    /// The phone left before it answered.
    public static let phoneHungUp = Self("phoneHungUp", .noKey, exception: "NotAllowedError")
    /// The phone sent something that cannot be decrypted or understood.
    public static let phoneFault = Self("phoneFault", .failure, exception: "UnknownError")
}

extension KeywayError {
    static let scanAgain = "try again, and scan the new QR code"
    static let phoneHungUp = KeywayError(
        .phoneHungUp, "the phone hung up before it answered",
        remedy: "try again, and keep the phone online with its passkey prompt open")

    static func phoneFault(_ cause: String) -> KeywayError { KeywayError(.phoneFault, cause, remedy: scanAgain) }

    static func tunnelFault(_ deed: String) -> KeywayError {
        KeywayError(.tunnelFailed, "the phone's tunnel server \(deed)", remedy: scanAgain)
    }
}
