"""Every place where Keyway waits for a person, and how to bring a command there."""

from support import wait_until
from support.clients import PIN, Fido2Client, creation_options, is_blinking, new_key, request_options
from support.servers import ORIGIN

REGISTER = ["register", "--origin", ORIGIN]
ASSERT = ["assert", "--origin", ORIGIN]


def _pin(keyway, key):
    return keyway.on_terminal(*REGISTER, input=creation_options(verification="required")).expect("PIN").send("corr")


def _pin_again(keyway, key):
    terminal = keyway.on_terminal(*REGISTER, input=creation_options(verification="required"))
    return terminal.send_secret("abc").expect("PIN")  # Too short to be sent, so it spends no try.


def _new_pin(keyway, key):
    return keyway.on_terminal("pin", "change").send_secret(PIN).expect("New PIN")


def _repeated_pin(keyway, key):
    return _new_pin(keyway, key).send("another-pin\n").expect("Repeat")


def _account(keyway, key):
    for user in ("alice", "bob"):
        Fido2Client(key, PIN).create(creation_options(user, "required", "required"))
    return keyway.on_terminal(*ASSERT, input=request_options()).expect("Choose")


def _confirmation(keyway, key):
    return keyway.on_terminal("reset").expect("[y/N]").send("y")


def _waiting(keyway, key, text, *arguments, **options):
    key.control("presence", "wait")
    terminal = keyway.on_terminal(*arguments, **options).wait_for(text)
    wait_until(lambda: is_blinking(key), "the key to blink")
    return terminal


def _touch(keyway, key):
    return _waiting(keyway, key, "Touch", *REGISTER, input=creation_options())


def _choice_of_key(keyway, key):
    rival = new_key(keyway)
    rival.control("presence", "wait")
    return _waiting(keyway, key, "to choose it", "info", "--device", key.device, "--device", rival.device)


def _enrolment(keyway, key):
    return _waiting(keyway, key, "finger", "fingerprints", "add", env={"KEYWAY_PIN": PIN})


def _no_key(keyway, key):
    key.control("unplug")
    return keyway.on_terminal(*REGISTER, input=creation_options()).wait_for("Plug in")


def _replug(keyway, key):
    key.control("clock", "60")
    return keyway.on_terminal("reset", "--yes").wait_for("Unplug")


def _standard_input(keyway, key):
    from_terminal = ["sh", "-c", 'exec "$@" </dev/tty', "sh"]
    return keyway.on_terminal(*REGISTER, prefix=from_terminal).expect("standard input")


# Each takes `keyway` and a served key with a PIN, which is its default device, and returns the waiting `Terminal`.
PROMPTS = {
    "PIN": _pin,
    "PIN-again": _pin_again,
    "new-PIN": _new_pin,
    "repeated-PIN": _repeated_pin,
    "account": _account,
    "confirmation": _confirmation,
    "touch": _touch,
    "choice-of-key": _choice_of_key,
    "enrolment": _enrolment,
    "no-key": _no_key,
    "replug": _replug,
    "standard-input": _standard_input,
}


def key_with_pin(keyway):
    """Serves a key that has a PIN, and makes it the default device."""
    key = new_key(keyway, pin=PIN)
    keyway.env["KEYWAY_DEVICE"] = key.device
    return key
