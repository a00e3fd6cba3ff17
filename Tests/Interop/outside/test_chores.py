"""Listing, showing and deleting passkeys, blobs, `pin verify` and what `reset` says. python-fido2 is the judge."""

import base64
import os

import cbor2
import pytest
from cryptography.hazmat.primitives.serialization import load_pem_public_key
from fido2.ctap2 import CredentialManagement, Ctap2, LargeBlobs

from rigs import ROOT, ROOT_ENV, require_unpacked
from support.clients import PIN, KeywayClient, new_key
from support.ctap import descriptors
from support.faulty_key import CLIENT_PIN, FaultyKey, at
from support.managers import PERMISSION, blob_array, info, key_with, manager, pin_tries, stored_credentials, try_pin

CREDENTIAL_MANAGEMENT = 0x0A
PASSKEYS = [("shop.example", "bob"), ("mail.example", "zoe"), ("mail.example", "amy")]
TO_TERMINAL = ["sh", "-c", 'exec "$@" >/dev/tty', "sh"]


@pytest.fixture
def key(keyway):
    return key_with(keyway, PASSKEYS)


@pytest.fixture
def run(keyway, key):
    return KeywayClient(keyway, key, PIN)


def names(key):
    return sorted(user["name"] for _, user in stored_credentials(key).values())


def table(run):
    terminal = run.on_terminal("credentials", "list", prefix=TO_TERMINAL)
    terminal.wait().ok()
    return [line.split() for line in terminal.screen.splitlines() if line]


class TestList:
    def test_a_terminal_gets_a_sorted_table_and_a_pipe_whole_ids(self, key, run):
        ids = {user["name"]: id for id, (_, user) in stored_credentials(key).items()}

        header, *rows, count = table(run)

        assert (header[0], header[-1], count) == ("SITE", "ID", ["3", "passkeys."])
        assert [tuple(row[:2]) for row in rows] == sorted(PASSKEYS)
        assert all(ids[name].startswith(short.replace("+", "-")) and len(short) < 20 for _, name, short in rows)
        assert {line.split()[0] for line in run("credentials", "list").ok().stdout.splitlines()} == set(ids.values())

    def test_short_ids_work_though_they_begin_alike_and_with_dashes(self, keyway):
        key = key_with(keyway, PASSKEYS[:1])
        (template,) = keyway("virtual", "export", key.file).json()
        copies = [
            {**template, "credentialId": "--AAAAAAAAAA" + end * 12, "userHandle": end * 4, "userName": end}
            for end in "BC"
        ]
        keyway("virtual", "import", key.file, input=copies).ok()
        run = KeywayClient(keyway, key, PIN)

        short = next(row[-1] for row in table(run) if row[1] == "C")

        run("credentials", "show", short).ok()
        run("credentials", "delete", short, "--yes").ok()
        assert names(key) == ["B", "bob"]


class TestDelete:
    def test_several_take_one_pin_and_one_question(self, keyway, key):
        terminal = KeywayClient(keyway, key).on_terminal("credentials", "delete", "bob", "amy", "bob").send_secret(PIN)

        terminal.expect("2 passkeys").expect("amy at mail.example").expect("bob at shop.example").expect("[y/N]")
        terminal.send("y\n").wait().ok()

        assert (terminal.screen.count("PIN"), names(key)) == (1, ["zoe"])

    def test_all_of_one_site(self, key, run):
        run("credentials", "delete", "--rp", "Mail.Example", "--all", "--yes").ok()

        assert names(key) == ["bob"]

    def test_mistakes_delete_nothing(self, key, run):
        run("credentials", "delete", "bob", "nobody", "--yes").fails(4, "nobody")
        run("credentials", "delete", "mail.example", "--yes").fails(2, "amy", "zoe", "--rp mail.example --all")
        run("credentials", "delete", "--rp", "none.example", "--all", "--yes").fails(4, "none.example")
        run("credentials", "delete", "--rp", "mail.example", "--all").fails(2, "amy", "zoe", "--yes")
        for words in [[], ["--all"], ["--rp", "mail.example"], ["amy", "--rp", "mail.example", "--all"]]:
            run("credentials", "delete", "--yes", *words).fails(2, "--all")

        assert names(key) == ["amy", "bob", "zoe"]

    def test_a_failure_halfway_says_how_far_it_got(self, key, run):
        deletions = []

        def answer(request, ask_key):
            deletions.append(cbor2.loads(request.payload[1:])[1] == 6)
            return (request.reply(b"\x7f") if sum(deletions) == 2 else ask_key()).reports()

        with FaultyKey(key, at(CREDENTIAL_MANAGEMENT, answer)) as faulty:
            result = run("credentials", "delete", "amy", "zoe", "--yes", "--device", faulty.device)

        assert result.returncode != 0 and "1 of the 2 had been deleted" in result.stderr
        assert names(key) == ["bob", "zoe"]


class TestShow:
    @pytest.mark.parametrize("algorithm", [-7, -8, -35, -257])
    def test_pem_is_the_key_that_was_registered(self, keyway, algorithm):
        key = key_with(keyway, PASSKEYS[:1], algorithm=algorithm)

        shown = load_pem_public_key(KeywayClient(keyway, key, PIN)("credentials", "show", "bob").ok().stdout.encode())

        registered = key.made[0].auth_data.credential_data.public_key
        assert type(registered).from_cryptography_key(shown) == registered

    @pytest.mark.parametrize("algorithm, kind", [(-7, "ECDSA-SK"), (-8, "ED25519-SK")])
    def test_ssh_keygen_reads_the_ssh_line(self, keyway, algorithm, kind):
        require_unpacked("ssh")
        key = key_with(keyway, [("ssh:work", "me")], algorithm=algorithm)

        line = KeywayClient(keyway, key, PIN)("credentials", "show", "me", "--format", "ssh").ok().stdout

        (file := keyway.folder / "id.pub").write_text(line)
        read = keyway.start_program(ROOT / "usr/bin/ssh-keygen", "-lf", file, env=ROOT_ENV).wait().ok()
        assert read.stdout.split()[-2:] == ["me", f"({kind})"]
        cose = key.made[0].auth_data.credential_data.public_key
        assert base64.b64decode(line.split()[1]).endswith(cose[-2] + cose.get(-3, b"") + b"\0\0\0\x08ssh:work")

    def test_ssh_takes_no_other_algorithm(self, keyway):
        run = KeywayClient(keyway, key_with(keyway, PASSKEYS[:1], algorithm=-35), PIN)

        run("credentials", "show", "bob", "--format", "ssh").fails(2, "ES384", "--format pem")


class TestBlobs:
    FOREIGN = {1: b"from a later standard", 4: [True, -1]}

    @pytest.fixture
    def key(self, keyway):
        """Bob has a blob of 5 bytes, and hides without the PIN. Zoe's, of 70, has outlived her passkey."""
        key = key_with(keyway, PASSKEYS[:2], extensions={"largeBlobKey": True, "credProtect": 3})
        with manager(key, LargeBlobs, PERMISSION.LARGE_BLOB_WRITE) as blobs:
            for made, blob in zip(key.made, [b"bob's", os.urandom(70)], strict=True):
                blobs.put_blob(made.large_blob_key, blob)
            blobs.write_blob_array([*blobs.read_blob_array(), self.FOREIGN])
        with manager(key, CredentialManagement, PERMISSION.CREDENTIAL_MGMT) as credentials:
            credentials.delete_cred(*descriptors(key.made[1].auth_data.credential_data.credential_id))
        return key

    def test_list_names_the_owners(self, run):
        listed = run("blobs", "list", "--json").json()

        assert [(blob.get("size"), (blob["owner"] or {}).get("name"), blob["orphan"]) for blob in listed] == [
            (5, "bob", False),
            (70, None, True),
            (None, None, False),
        ]

    def test_clean_asks_and_removes_only_orphans(self, key, run):
        bobs, _, _ = before = blob_array(key)
        run("blobs", "clean").fails(2, "1 blob", "70 bytes", "--yes")
        assert blob_array(key) == before

        assert run("blobs", "clean", "--yes", "--json").json()["removed"] == 1

        assert blob_array(key) == [bobs, self.FOREIGN]
        assert "Nothing to remove" in run("blobs", "clean").ok().stdout

    def test_a_blob_written_during_the_question_stays(self, key, run):
        terminal = run.on_terminal("blobs", "clean").expect("[y/N]")
        with manager(key, LargeBlobs, PERMISSION.LARGE_BLOB_WRITE) as blobs:
            blobs.put_blob(bytes(32), b"new")

        terminal.send("y\n").wait().ok()

        assert [entry.get(3) for entry in blob_array(key)] == [5, None, 3]

    def test_nothing_goes_from_a_key_that_lists_fewer_passkeys_than_it_holds(self, key, run):
        def answer(request, ask_key):
            lists_sites = cbor2.loads(request.payload[1:])[1] == 2
            return (request.reply(b"\x2e") if lists_sites else ask_key()).reports()

        with FaultyKey(key, at(CREDENTIAL_MANAGEMENT, answer)) as hiding:
            assert "Kept 3 blobs" in run("blobs", "clean", "--yes", "--device", hiding.device).ok().stdout

        assert len(blob_array(key)) == 3

    def test_a_key_without_them_says_so(self, keyway):
        KeywayClient(keyway, new_key(keyway, "ctap2.0", PIN), PIN)("blobs", "list").fails(3, "large blobs")


@pytest.mark.parametrize("profile", ["standard", "ctap2.0", "fingerprint"])
def test_pin_verify_spends_and_restores_tries(keyway, profile):
    key = keyway.serve(profile=profile, pin=PIN)
    run = KeywayClient(keyway, key, PIN)

    run("pin", "verify", env={"KEYWAY_PIN": "not-the-pin"}).fails(5, "7 tries")
    run("pin", "verify", env={"KEYWAY_PIN": None}).fails(5, "--pin-file")
    assert pin_tries(key) == 7
    run("pin", "verify").ok()
    assert pin_tries(key) == 8


def test_enterprise_attestation(keyway, key, run):
    assert info(key).options["ep"] is False

    run("config", "enterprise-attestation").ok()

    assert info(key).options["ep"] is True
    run("config", "enterprise-attestation", "--device", new_key(keyway, "ctap2.0").device).fails(3, "enterprise")


class TestNewPIN:
    def test_set_asks_again(self, keyway, served_key):
        terminal = keyway.on_terminal("pin", "set").send_secret("12", "at least 4 characters): ").expect("too short")
        terminal.send_secret("first-entry", "): ").send_secret("second-entry", "Repeat").expect("differ")

        terminal.send_secret(PIN, "): ").send_secret(PIN, "Repeat").wait().ok()

        assert try_pin(served_key, PIN) == "SUCCESS"

    def test_change_asks_again_when_the_key_refuses(self, keyway, key, run):
        refusals = [b"\x37"]

        def answer(request, ask_key):
            is_change = cbor2.loads(request.payload[1:])[2] == 4
            return (request.reply(refusals.pop()) if is_change and refusals else ask_key()).reports()

        with FaultyKey(key, at(CLIENT_PIN, answer)) as strict:
            terminal = run.on_terminal("pin", "change", "--device", strict.device)
            terminal.send_secret("111111", "): ").send_secret("111111", "Repeat").expect("too simple")
            terminal.send_secret("less-simple", "): ").send_secret("less-simple", "Repeat").wait().ok()

        assert try_pin(key, "less-simple") == "SUCCESS"


class TestReset:
    def test_given_the_pin_it_names_what_goes(self, keyway, key, run):
        run("reset").fails(2, "3 passkeys", "mail.example (amy, zoe)", "shop.example (bob)")
        run("reset", "--device", new_key(keyway, pin=PIN).device).fails(2, "no passkeys")

        assert len(names(key)) == 3

    def test_a_person_may_ask_for_the_list(self, keyway, key):
        terminal = KeywayClient(keyway, key).on_terminal("reset").expect("[y/N]").send("list\n").send_secret(PIN)

        terminal.expect("3 passkeys").expect("shop.example").expect("[y/N]").send("n\n").wait().fails(6)

        assert len(names(key)) == 3

    def test_a_wrong_pin_does_not_stop_it(self, key, run):
        key.control("unplug")
        key.control("plug")

        assert "cannot be listed" in run("reset", "--yes", env={"KEYWAY_PIN": "not-the-pin"}).ok().stderr

        assert info(key).options["clientPin"] is False

    @pytest.mark.parametrize("pin", [PIN, "not-the-pin"])
    def test_a_card_that_takes_no_mark_is_known_after_its_tries_change(self, keyway, pcscd, pin):
        pcscd.serve(pin=PIN)
        keyway("config", "always-uv", "on", env={"KEYWAY_PIN": PIN}).ok()
        keyway("pin", "verify", env={"KEYWAY_PIN": "not-the-pin"}).fails(5)

        keyway("reset", "--yes", env={"KEYWAY_PIN": pin}).ok()

        with pcscd.fido2() as device:
            assert Ctap2(device).info.options["clientPin"] is False
