"""Small slips get help, and the commands say no more than the user needs."""

import pytest

from support.clients import PIN, KeywayClient, creation_options, events, new_key, request_options
from support.managers import stored_credentials

# doctor opens every key that sysfs lists, so this machine's own are hidden from it.
WITHOUT_USB = ["unshare", "--mount", "--map-root-user", "sh", "-ec", 'mount -t tmpfs tmpfs /sys/class; exec "$@"', "sh"]


@pytest.fixture
def key(keyway):
    return new_key(keyway, pin=PIN)


@pytest.fixture
def client(keyway, key):
    return KeywayClient(keyway, key, PIN)


def add_account(client, user, site="example.com"):
    arguments = ["--rp", site, "--origin", f"https://{site}", "--user", user, "--discoverable"]
    return client("register", *arguments).json()


class TestArguments:
    def test_unknown_short_option(self, keyway):
        keyway("assert", "-x", "--origin", "https://example.com").fails(2, "unknown option -x")

    def test_a_longer_word_with_a_dash_is_an_operand(self, client):
        client("credentials", "delete", "-xAAAAAAAA").fails(4, "-xAAAAAAAA")

    @pytest.mark.parametrize(("name", "meant"), [("k.db", "virtual:k.db"), ("my keys/a", "'virtual:my keys/a'")])
    def test_path_as_a_device(self, keyway, name, meant):
        keyway("info", "--device", name).fails(2, meant)

    def test_socket_as_a_device(self, keyway, served_key):
        keyway("info", "--device", served_key.socket).fails(2, served_key.device)

    @pytest.mark.parametrize(
        ("origin", "meant"), [("localhost:8000", "http://localhost:8000"), ("example.org/login", "https://example.org")]
    )
    def test_origin_without_a_scheme(self, keyway, origin, meant):
        keyway("assert", "--origin", origin, input=request_options()).fails(2, meant)


class TestPINFile:
    def test_lines_of_spaces_around_the_pin(self, keyway, client):
        (keyway.folder / "pin").write_text(f"\t\n{PIN}\r\n   \n")

        client("credentials", "list", "--pin-file", "pin").ok()

    def test_wrong_pin_that_ends_in_a_space(self, keyway, client):
        (keyway.folder / "pin").write_text(f"{PIN} \n")

        client("credentials", "list", "--pin-file", "pin").fails(5, "ends in a space")
        assert "space" not in client("credentials", "list", env={"KEYWAY_PIN": "wrong-pin"}).fails(5).stderr


class TestDeleteByName:
    def test_name_of_one_account(self, client, key):
        add_account(client, "alice")
        bob = add_account(client, "bob")

        assert "at the site" in client("credentials", "delete", "alice", "--yes").ok().stdout

        assert [each["id"] for each in client("credentials", "list", "--json").json()] == [bob["id"]]

    def test_ambiguous_name_is_refused_until_the_site_is_named(self, client, key):
        here, there = add_account(client, "alice"), add_account(client, "alice", "example.org")

        client("credentials", "delete", "alice", "--yes").fails(2, here["id"], there["id"], "--rp")
        assert len(stored_credentials(key)) == 2
        client("credentials", "delete", "alice", "--rp", "example.org", "--yes").ok()

        assert [each["id"] for each in client("credentials", "list", "--json").json()] == [here["id"]]

    def test_an_id_matches_before_a_name(self, client):
        start = add_account(client, "alice")["id"][:12]
        namesake = add_account(client, start)

        client("credentials", "delete", "--yes", "--", start).ok()

        assert [each["id"] for each in client("credentials", "list", "--json").json()] == [namesake["id"]]


class TestDoctor:
    def report(self, keyway, device):
        lines = keyway("doctor", prefix=WITHOUT_USB, env={"KEYWAY_DEVICE": device}).ok().stdout.splitlines()
        [line] = [line for line in lines if line.split()[1:2] == ["device"]]
        assert device in line and "KEYWAY_DEVICE" in line
        return line.split()[0], lines[-1]

    def test_working_devices(self, keyway, served_key):
        for device in (served_key.device, f"virtual:{keyway.create_key()}"):
            status, verdict = self.report(keyway, device)
            assert status == "ok" and verdict.startswith("Verdict: ready")

    @pytest.mark.parametrize("device", ["socket:nothing", "virtual:missing.db", "virtual:notes", "k.db", "nfc"])
    def test_unusable_device_is_a_problem_and_nothing_is_made(self, keyway, device):
        (keyway.folder / "notes").write_text("not a key")

        status, verdict = self.report(keyway, device)

        assert status == "problem" and verdict.startswith("Verdict: not ready")
        assert not list(keyway.folder.glob("*.db"))


class TestVirtualKey:
    def test_no_touch_line_for_a_key_that_approves_by_itself(self, client):
        assert client("register", input=creation_options()).ok().stderr == ""
        assert "touch" in events(client("register", "--json", input=creation_options()).ok())

    def test_a_key_that_waits_asks_for_the_touch_even_under_quiet(self, client, key):
        key.control("presence", "wait")
        run = client.start("register", "--quiet", input=creation_options()).wait_for("Touch")

        key.control("touch")

        run.wait().ok()

    def test_picked_account_is_used_unless_another_is_named(self, client, key):
        ids = {user: add_account(client, user)["id"] for user in ("alice", "bob")}
        key.control("account", "alice")

        assert client("assert", input=request_options()).json()["id"] == ids["alice"]
        assert client("assert", "--account", "bob", input=request_options()).json()["id"] == ids["bob"]

    def test_demo_says_once_that_the_key_is_virtual(self, keyway):
        result = keyway("demo", "--fallback", f"virtual:{keyway.create_key()}").ok()

        assert sum("virtual" in line for line in (result.stderr + result.stdout).splitlines()) == 1


def test_a_loopback_address_as_the_origin_suggests_localhost(keyway):
    keyway("assert", "--origin", "127.0.0.1:8000", input={"challenge": "AAAA"}).fails(2, "http://localhost:8000")


def test_a_long_option_with_one_dash_suggests_two(keyway):
    keyway("assert", "-origin", "https://example.com").fails(2, "did you mean --origin?")
