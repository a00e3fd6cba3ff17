import Glibc
import KeywayCore
import Testing

@Test func cancellingATaskWakesItsWorker() async throws {
    let hasStarted = Locked(false)
    let task = Task {
        try await WorkerThread.run { waiter in
            hasStarted.withLock { $0 = true }
            try waiter.pause(.seconds(600))
        }
    }
    try await eventually { hasStarted.value }
    task.cancel()
    #expect(await failure { try await task.value }?.code == .cancelled)
}

@Test func deadlinesEndBlockingAndAsyncWork() async {
    let soon = ContinuousClock.now + .milliseconds(10)
    #expect(
        await failure { try await WorkerThread.run(deadline: soon) { try $0.pause(.seconds(600)) } }?.code == .timedOut)
    #expect(
        await failure { try await withDeadline(soon) { try await Task.sleep(for: .seconds(600)) } }?.code == .timedOut)
}

@Test func whatAJobHoldsIsFreedBeforeItsCallerGoesOn() async throws {
    for _ in 0..<2000 {
        weak var watched: Secret?
        do {
            let held = Secret([1])
            watched = held
            _ = try await WorkerThread.run { _ in held.count }
        }
        try #require(watched == nil)
    }
}

@Test func workerThreadsAreReused() async throws {
    let isVeteran = Locked<pthread_key_t>(0)
    isVeteran.withLock { _ = pthread_key_create(&$0, nil) }
    var reuses = 0
    for _ in 0..<200 {
        reuses += try await WorkerThread.run { _ in
            defer { pthread_setspecific(isVeteran.value, UnsafeRawPointer(bitPattern: 1)) }
            return pthread_getspecific(isVeteran.value) == nil ? 0 : 1
        }
    }
    #expect(reuses > 100)
}

@Test func aMissingLibraryNamesItsPackage() async {
    let error = await failure { try SharedLibrary("libkeyway-absent.so.0", package: "libabsent0", purpose: "here") }
    #expect(error?.remedy == "sudo apt install libabsent0")
}
