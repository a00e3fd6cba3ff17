/// Listens for Bluetooth LE adverts through BlueZ. It never connects to a device, and changes no setting.
struct BlueZ {
    private static let service = "org.bluez"
    private static let adapterInterface = "org.bluez.Adapter1"
    private static let deviceInterface = "org.bluez.Device1"
    private static let objectManager = "org.freedesktop.DBus.ObjectManager"
    private let bus: SystemBus

    init() throws { bus = try Self.explainingFailure { try SystemBus() } }

    /// The path of the first adapter that is on. Throws a different error for no BlueZ, no adapter and no power.
    func poweredAdapter(_ waiter: Waiter) throws -> String {
        let objects = try Self.explainingFailure {
            try bus.call(Self.service, "/", Self.objectManager, "GetManagedObjects", waiter: waiter)
        }
        let adapters = objects[0]?.entries.compactMapValues { $0[Self.adapterInterface] } ?? [:]
        guard !adapters.isEmpty else { throw Self.noAdapter }
        guard let path = adapters.filter({ $0.value["Powered"] == .bool(true) }).keys.min() else { throw Self.off }
        return path
    }

    /// Scans until `accept` takes the data of one of `services`. `onListening` runs once the scan has started.
    func scan<Found>(
        for services: [String], waiter: Waiter, onListening: () -> Void, accept: (Bytes) throws -> Found?
    ) throws -> Found {
        try Self.explainingFailure {
            let rules = [
                "sender='\(Self.service)',interface='\(Self.objectManager)'",
                "sender='\(Self.service)',member='PropertiesChanged',arg0='\(Self.deviceInterface)'",
                "sender='\(Self.service)',member='PropertiesChanged',arg0='\(Self.adapterInterface)'",
                "sender='org.freedesktop.DBus',member='NameOwnerChanged',arg0='\(Self.service)'",
            ]
            for rule in rules { try bus.subscribe(to: rule, waiter: waiter) }
            let adapter = try poweredAdapter(waiter)
            // Do not filter by service UUID: that filter hides iPhones.
            let filter = BusValue.dictionary(["Transport": .text("le"), "DuplicateData": .bool(true)])
            try bus.call(Self.service, adapter, Self.adapterInterface, "SetDiscoveryFilter", filter, waiter: waiter)
            defer {
                _ = try? bus.call(Self.service, adapter, Self.adapterInterface, "StopDiscovery", waiter: .parting)
            }
            try bus.call(Self.service, adapter, Self.adapterInterface, "StartDiscovery", waiter: waiter)
            onListening()
            while true {
                let data = try Self.serviceData(in: bus.nextSignal(waiter), scanningWith: adapter)
                for advert in services.compactMap({ data?[$0] }) {
                    if let found = try accept(advert.bytes) { return found }
                }
            }
        }
    }

    /// The service data in a signal, if it has any. Throws if the signal means that the scan has ended, which would
    /// otherwise look like a timeout.
    private static func serviceData(in signal: SystemBus.Signal, scanningWith adapter: String) throws -> BusValue? {
        let (subject, details) = (signal.arguments[0]?.text, signal.arguments[1])
        switch (signal.member, subject) {
        case ("InterfacesAdded", _): return details?[deviceInterface]?["ServiceData"]
        case ("PropertiesChanged", deviceInterface): return details?["ServiceData"]
        case ("PropertiesChanged", adapterInterface) where signal.path == adapter:
            if details?["Powered"] == .bool(false) { throw off }
        case ("InterfacesRemoved", adapter):
            if details?.list.contains(.text(adapterInterface)) == true { throw noAdapter }
        case ("NameOwnerChanged", service): throw notRunning("")
        default: break
        }
        return nil
    }

    private static func explainingFailure<Value>(_ work: () throws -> Value) throws -> Value {
        do {
            return try work()
        } catch let error as Errno {
            throw notRunning(": the system bus cannot be reached (\(error))")
        } catch let refusal as SystemBus.Refusal {
            switch refusal.name {
            case "org.freedesktop.DBus.Error.NameHasNoOwner", "org.freedesktop.DBus.Error.ServiceUnknown":
                throw notRunning("")
            case "org.bluez.Error.NotReady": throw off
            case "org.freedesktop.DBus.Error.AccessDenied":
                throw KeywayError(
                    .bluetoothUnavailable, "this user may not use Bluetooth",
                    remedy: "sudo usermod -aG bluetooth $USER, then log in again")
            default:
                throw KeywayError(
                    .bluetoothUnavailable, "BlueZ cannot scan for the phone: \(refusal.message) (\(refusal.name))",
                    remedy: "check that the adapter has Bluetooth LE; or sudo systemctl restart bluetooth")
            }
        }
    }

    private static let noAdapter = KeywayError(
        .noBluetoothAdapter, "there is no Bluetooth adapter",
        remedy: "plug one in: a phone proves over Bluetooth LE that it is near this computer")
    private static let off = KeywayError(
        .bluetoothOff, "Bluetooth is switched off", remedy: "rfkill unblock bluetooth; bluetoothctl power on")

    private static func notRunning(_ detail: String) -> KeywayError {
        KeywayError(
            .bluetoothUnavailable, "the Bluetooth service, BlueZ, is not running\(detail)",
            remedy: "sudo apt install bluez && sudo systemctl start bluetooth (it starts only if there is an adapter)")
    }
}
