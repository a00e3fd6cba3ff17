import uuid

from support.metadata import MetadataService, blob, entry


def bench_list_with_a_kept_blob(keyway, measure):
    key = keyway.serve()
    device = ["--device", key.device]
    without = measure("list, no metadata", "list", *device)

    entries = [entry(f"Key {number}", aaguid=str(uuid.uuid4())) for number in range(800)]
    entries.append(entry("The listed key", aaguid=str(uuid.UUID(bytes=b"keyway-virtual-1"))))
    for each in entries:
        each["metadataStatement"]["icon"] = "data:image/png;base64," + "A" * 9000
    contents = blob(*entries)
    assert len(contents) > 10e6
    with MetadataService() as service:
        service.update(keyway, contents).ok()
    assert "The listed key" in keyway("list", *device).ok().stdout
    kept = measure("list, with a kept BLOB of 10 MB", "list", *device)

    assert kept.milliseconds <= 1.5 * without.milliseconds
