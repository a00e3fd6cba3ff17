#if LIBFUZZER
    import FoundationEssentials
    import Glibc
    import KeywayCore

    /// The target that KEYWAY_FUZZ_TARGET names. With no name, the program lists them all.
    private let target: FuzzTarget = {
        let name = environmentValue("KEYWAY_FUZZ_TARGET")
        if let target = FuzzTarget.all.first(where: { $0.name == name }) { return target }
        if let name { print("There is no target \(name). The targets are:") }
        for target in FuzzTarget.all { print(target) }
        exit(name == nil ? 0 : 2)
    }()

    @_silgen_name("LLVMFuzzerMutate")
    private func builtInMutation(_ bytes: UnsafeMutablePointer<UInt8>, _ count: Int, _ capacity: Int) -> Int

    /// Puts the seeds into the folder KEYWAY_FUZZ_CORPUS.
    @_cdecl("LLVMFuzzerInitialize")
    public func initialize(_: UnsafeRawPointer, _: UnsafeRawPointer) -> CInt {
        abortingOnError {
            for (index, seed) in try target.seeds().enumerated() {
                guard let folder = environmentValue("KEYWAY_FUZZ_CORPUS") else { return }
                try seed.data.write(to: URL(filePath: "\(folder)/seed-\(index)"))
            }
        }
    }

    /// Checks one input.
    @_cdecl("LLVMFuzzerTestOneInput")
    public func check(_ bytes: UnsafePointer<UInt8>, _ count: Int) -> CInt {
        abortingOnError { _ = try target.check(Bytes(UnsafeBufferPointer(start: bytes, count: count))) }
    }

    /// Half of the changes are libFuzzer's own, which learn from the comparisons that the code makes.
    @_cdecl("LLVMFuzzerCustomMutator")
    public func mutate(_ bytes: UnsafeMutablePointer<UInt8>, _ count: Int, _ capacity: Int, _ seed: UInt32) -> Int {
        guard seed.isMultiple(of: 2) else { return builtInMutation(bytes, count, capacity) }
        var mutator = Mutator(seed: UInt64(seed))
        let changed = Bytes(mutator.mutate(Bytes(UnsafeBufferPointer(start: bytes, count: count))).prefix(capacity))
        bytes.update(from: changed, count: changed.count)
        return changed.count
    }

    private func abortingOnError(_ body: () throws -> Void) -> CInt {
        do {
            try body()
            return 0
        } catch {
            try? Descriptor(owning: dup(STDERR_FILENO)).write(Bytes("\(error)\n".utf8))
            abort()
        }
    }
#endif
