"""The Python package's `keyway rpc` process: when it starts and ends, and what happens when either side is hurt."""

import os
import signal

import pytest

from support import wait_until
from support.package import has_ended, start_python

# Has a daemon thread wait for a touch that never comes.
WAITING = """
key = keyway.Key()
key.control("presence", "wait")
errors = []
def wait():
    try:
        signed_in(key, PyWebAuthn())
    except keyway.KeywayError as error:
        errors.append(error)
threads = [threading.Thread(target=wait, daemon=True) for _ in range(3)]
for thread in threads:
    thread.start()
wait_until(lambda: key.control("status")["waitingForTouch"], "the key")
"""


def run(keyway, script, **options):
    result = start_python(keyway, script, **options).wait().ok()
    assert result.stderr == ""
    return result.stdout


def test_one_process_serves_all_keys_and_starts_at_first_use(keyway):
    assert run(keyway, "print(keyways()); keys = [keyway.Key() for _ in range(5)]; print(len(keyways()))") == "[]\n1\n"


def test_the_interpreter_exits_while_calls_wait_and_leaves_nothing(keyway):
    pid, socket = run(keyway, WAITING + "print(*keyways(), key.env['KEYWAY_CONTROL'])").split()
    assert has_ended(pid) and not os.path.exists(socket)


def test_a_killed_interpreter_leaves_nothing_even_if_its_forked_child_lives(keyway):
    script = "key.env\nprint(*keyways(), flush=True)\nif os.fork():\n    print('ready', flush=True)\ntime.sleep(100)"
    python = start_python(keyway, WAITING + script).wait_for("ready")
    os.kill(python.pid, signal.SIGKILL)
    try:
        wait_until(lambda: has_ended(python.stdout.split()[0]), "keyway to end")
    finally:
        python.signal(signal.SIGKILL)
    assert not list(keyway.folder.glob("keyway-*/control"))


def test_a_killed_keyway_fails_every_call_and_a_new_key_starts_another(keyway):
    script = """
os.kill(*keyways(), signal.SIGKILL)
for thread in threads:
    thread.join()
wait()
key.close()
print(*{(error.code, error.message) for error in errors}, len(errors), keyways())
signed_in(keyway.Key(), PyWebAuthn())
"""
    assert run(keyway, WAITING + script) == "('disconnected', 'keyway rpc was killed by signal 9') 4 []\n"


@pytest.mark.parametrize(
    ("program", "message"),
    [
        (None, "cannot run"),
        ("exit 3", "ended with status 3"),
        ("echo Usage; exec sleep 100", "not JSON-RPC"),
        ("echo '[]'; exec sleep 100", "not JSON-RPC"),
        ("echo '{\"id\": 1}'; exec sleep 100", "not JSON-RPC"),
        ("exec sleep 100 >&-", "killed by signal"),
        ("exec 3<&0; cat <&3 4>&1 >/dev/null & exit 4", "ended with status 4"),
    ],
)
def test_a_command_that_is_missing_or_is_no_keyway(keyway, program, message):
    command = keyway.folder / "other"
    if program:
        command.write_text(f"#!/bin/sh\n{program}\n")
        command.chmod(0o755)
    script = "print(pytest.raises(keyway.KeywayError, keyway.Key).value, keyways())"
    output = run(keyway, script, KEYWAY_BINARY=command)
    assert message in output and output.endswith(" []\n")


def test_a_forked_child_gets_its_own_process_and_leaves_the_parents_alone(keyway):
    script = """
import warnings
warnings.filterwarnings("ignore", ".*multi-threaded")
if (child := os.fork()) == 0:
    assert "before a fork" in str(pytest.raises(keyway.KeywayError, key.control, "unplug").value)
    key.close()
    signed_in(keyway.Key(), PyWebAuthn())
    assert len(keyways()) == 1
    sys.exit()
assert os.waitpid(child, 0)[1] == 0
key.control("presence", "approve")
key.control("touch")
for thread in threads:
    thread.join()
print(errors)
"""
    assert run(keyway, WAITING + script) == "[]\n"


def test_ctrl_c_cancels_the_call_and_keeps_the_keys(keyway):
    python = start_python(
        keyway,
        """
        key = keyway.Key(on_event=lambda event: print(event["event"], flush=True))
        key.control("presence", "wait")
        pytest.raises(KeyboardInterrupt, signed_in, key, PyWebAuthn())
        key.control("presence", "approve")
        signed_in(key, PyWebAuthn(), timeout=20)
        """,
    )
    python.wait_for("touch").stop(signal.SIGINT).ok()


def test_interrupts_at_any_moment_lose_no_reply_of_another_thread(keyway):
    script = """
        import random
        key, other, server, is_armed = keyway.Key(), keyway.Key(), PyWebAuthn(), False
        signed_in(key, server)
        options = server.request_options()

        def interrupt(*_):
            if is_armed:
                raise KeyboardInterrupt

        def work():
            while not finished:
                assert other.control("status")["plugged"]

        signal.signal(signal.SIGALRM, interrupt)
        finished, thread, chance = False, threading.Thread(target=work), random.Random(1)
        thread.start()
        for number in range(400):
            try:
                is_armed = True
                signal.setitimer(signal.ITIMER_REAL, chance.uniform(0.00001, 0.002))
                while True:
                    key.control("status") if number % 10 else key.get(options | {"pad": "x" * 99_000}, origin=ORIGIN)
            except KeyboardInterrupt:
                is_armed = False
        finished = True
        thread.join()
        signed_in(key, server)
        """
    run(keyway, script)


def test_a_signal_handler_may_call_while_its_thread_waits(keyway):
    script = """
        key, server = keyway.Key(), PyWebAuthn()
        key.control("presence", "wait")
        signal.signal(signal.SIGALRM, lambda *_: key.control("touch"))
        signal.setitimer(signal.ITIMER_REAL, 0.3)
        server.register(key.create(server.creation_options(), origin=ORIGIN))
        """
    run(keyway, script)


@pytest.mark.parametrize("first", ["", "import keyway_webauthn; "], ids=["patched first", "imported first"])
def test_greenlets_share_one_process_and_do_not_block_each_other(keyway, first):
    script = """
        import gevent

        def work():
            key, server = keyway.Key(), PyWebAuthn()
            key.control("presence", "wait")
            waiting = gevent.spawn(key.create, server.creation_options(), origin=ORIGIN)
            wait_until(lambda: key.control("status")["waitingForTouch"], "the key")
            key.control("touch")
            server.register(waiting.get())
            with gevent.Timeout(0.05, False):
                signed_in(key, server)
            key.control("presence", "approve")
            signed_in(key, server)

        gevent.joinall([gevent.spawn(work) for _ in range(40)], raise_error=True)
        print(len(keyways()))
        """
    assert run(keyway, script, first=first + "import gevent.monkey; gevent.monkey.patch_all()") == "1\n"
