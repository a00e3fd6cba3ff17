from standins.pingam import PingAM, nodes
from support.journeys import Client, credentials, use_key


def bench_a_three_step_journey(keyway, measure):
    """Name, password and WebAuthn, over TLS. The time includes the stand-in server's own work."""
    with PingAM() as am:
        ping = Client(keyway, am)
        use_key(keyway)
        ping.login([nodes.AsUser("alice"), nodes.WebAuthnRegistration()]).ok()
        steps = [nodes.Username(), nodes.Password(), nodes.CheckPassword(), nodes.WebAuthnAuthentication()]

        result = measure("journey login, three steps", *ping.command(steps, credentials()), runs=100)

    assert result.milliseconds < 100
