import pytest

from support.servers import ALGORITHMS, ORIGIN, PythonFido2, register, sign_in


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def bench_assert_on_a_virtual_key(keyway, measure, algorithm):
    device = ["--device", f"virtual:{keyway.create_key()}"]
    server = PythonFido2(ALGORITHMS[algorithm])
    register(keyway, server, *device)
    sign_in(keyway, server, *device)

    label = f"assert --device virtual:FILE, {algorithm}"
    result = measure(label, "assert", "--origin", ORIGIN, *device, input=server.request_options())

    assert result.milliseconds < 30
    assert result.megabytes < 30
