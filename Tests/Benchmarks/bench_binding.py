from standins.pingam import PingAM
from support.bindings import APPLICATION, binding, equip, signing
from support.journeys import Client


def bench_signing_with_a_bound_key(keyway, measure):
    """The PIN's key derivation is all that separates the two."""
    with PingAM() as am:
        ping = Client(keyway, am)
        am.journey("Sign", *signing())

        def sign(kind, runs):
            equip(keyway, kind)
            ping.login(binding(kind), *APPLICATION).ok()
            command = ["journey", "answer", "--origin", am.url]
            return measure(f"journey answer, signing with {kind}", *command, input=am.start("Sign"), runs=runs)

        plain, with_pin = sign("NONE", 200), sign("APPLICATION_PIN", 20)

    assert plain.milliseconds < 30
    assert 100 <= with_pin.milliseconds - plain.milliseconds <= 500
    assert with_pin.megabytes <= 128
