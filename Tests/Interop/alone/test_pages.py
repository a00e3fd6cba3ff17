"""Options are found in pages and scripts, and a page without them is refused with the reason."""

import hashlib
import html
import json

import pytest

from support import b64url, unb64url
from support.pages import MEBIBYTE, attribute, hostile, page

OPTIONS = {"challenge": "fj_-AAEC", "rpId": "example.com", "allowCredentials": [{"type": "public-key", "id": "AQID"}]}
OTHER = {**OPTIONS, "challenge": "BBBB"}
TEXT = json.dumps(OPTIONS)
LITERAL = "{challenge: %s, rpId: 'example.com', allowCredentials: [{type: `public-key`, id: 'AQID'},],}"
HTML5 = {"{": "&lbrace;", "}": "&rcub;", ":": "&colon;", ",": "&comma;", "_": "&lowbar;", "fj": "&fjlig;"}


def script(text):
    return page(f"<script>{text}</script>")


def with_html5_entities(text):
    for characters, entity in HTML5.items():
        text = text.replace(characters, entity)
    return text


PLACES = {
    "attribute": (page(f'<form data-auth="{attribute({"publicKey": OPTIONS})}">'), "form[data-auth].publicKey"),
    "upper case": (f"<DIV DATA-O='{TEXT}'>", "div[data-o]"),
    "hidden input": (page(f'<input type=hidden name=opts value="{attribute(OPTIONS)}">'), "input[opts]"),
    "HTML5 entities": (page(f'<p title="{with_html5_entities(attribute(OPTIONS))}">'), "p[title]"),
    "JSON script": (page(f'<script></script><script type="application/json">{TEXT}</script>'), "script[2]"),
    "script alone": (f'"use strict";\nlet options = {TEXT};\nget({{challenge: options.challenge}});', "script.options"),
    "JSON.parse": (script(f"start(JSON.parse('{TEXT}'))"), "script[1]"),
    "escaped quotes": (script("JSON.parse('" + TEXT.replace('"', "\\u0022").replace(":", "\\x3a") + "')"), "script[1]"),
    "string in a string": (script(f"push({json.dumps(json.dumps({'a': TEXT}))})"), "script[1]"),
    "literal": (script("f(1, () => { get({publicKey: " + LITERAL % "'fj_-AAEC'" + "}) })"), "script[1].publicKey"),
    "decoder": (script(LITERAL % "Uint8Array.from(atob('fj/+AAEC'), c => c.charCodeAt(0)).buffer"), "script[1]"),
    "numbers": (script(LITERAL % "new Uint8Array([126, 63, 254, 0, 1, 2])"), "script[1]"),
    "after a pattern": (script(f"a = b.replace(/['{{/]/g, 1 / 2); o = {TEXT}"), "script[1].o"),
    "after markup in a script": (script(f'a = "<p></p></div>"; if (a<b) o = {TEXT}'), "script[1].o"),
    "after the page's end": (page("") + f"<script>o = {TEXT}</script>", "script[1].o"),
    "after headers": ("HTTP/1.1 200 OK\r\nServer: it's\r\n\r\n" + script(f"o = {TEXT}"), "script[1].o"),
    "after a NUL": (page(f"a\0b<p title='{TEXT}'>"), "p[title]"),
    "beside a captcha": (script(f"captcha = {{challenge: 'AAAA', timeout: 9}}; o = {TEXT}"), "script[1].o"),
    "beside comments": (
        page(f"<!-- <p title='{json.dumps(OTHER)}'> --><script>// {OTHER}\n/* {OTHER} */ o = {TEXT}</script>"),
        "script[1].o",
    ),
    "Alpine's event": (page(f'<a @click.prevent="() => go({attribute(OPTIONS)})">'), "a[@click.prevent]"),
    "after Vue's event": (page(f'<a @done="x => y" :options="{attribute(OPTIONS)}">'), "a[:options]"),
    "after nested templates": (script(f"a=`${{b?`it's https://${{c}}/$`:{{}}}}'`;o={TEXT}"), "script[1].o"),
    "in a substitution": (script(f"`a ${{go({TEXT})}}`"), "script[1]"),
    "after an arrow's pattern": (script(f"f=a=>/'/.test(a);o={TEXT}"), "script[1].o"),
    "a parsed member": (
        script(f"o = {{...}}; p = {TEXT[: TEXT.index('[')]}JSON.parse('{json.dumps(OPTIONS['allowCredentials'])}')}}"),
        "script[1].p",
    ),
    "React's flight data": (
        script(
            f"self.__next_f.push([1,{json.dumps('5:' + json.dumps(['$', {**OPTIONS, 'extensions': '$undefined'}]))}])"
        ),
        "script[1]",
    ),
    "decoded in place": (
        script(f"o = {TEXT}; o.challenge = f(o.challenge); o.allowCredentials = o.allowCredentials.map(g)"),
        "script[1].o",
    ),
    "twice": (page(f"<p title='{TEXT}'><script>{LITERAL % repr('fj/+AAEC')}</script>"), "p[title]"),
    "at the limit": (script(f"/* {'x' * (4 * MEBIBYTE - 400)} */ o = {TEXT}").ljust(4 * MEBIBYTE), "script[1].o"),
}


@pytest.mark.parametrize("place", PLACES)
def test_options_are_found(keyway, place):
    text, path = PLACES[place]

    read = keyway("decode", "--json", input=text).json()

    assert {name: read[name] for name in OPTIONS} == OPTIONS
    assert read["path"] == path


def test_the_place_is_told_and_the_origin_is_the_callers(keyway):
    text = page(f"<p title='{TEXT}'>", '<base href="https://example.com/">')

    result = keyway("assert", "--origin", "https://example.org", input=text).fails(2, "does not belong")

    assert "Using the options at p[title]." in result.stderr


def test_where_libxml2_refills_its_buffer_makes_no_difference(keyway):
    for padding in range(3880, 4010, 3):
        text = "<p>" + "é" * (padding // 2) + " " * (padding % 2)
        text += (
            f'<p title="{attribute(OPTIONS)}"><script>o = {json.dumps(OTHER)}</script><p title="{attribute(OTHER)}">'
        )
        keyway("decode", input=text).fails(2, "2 sets of options, at p[title], script[1].o")


@pytest.mark.parametrize(
    ("encoding", "head"),
    [
        ("utf-8", ""),
        ("utf-8-sig", ""),
        ("utf-16", ""),
        ("cp1252", '<meta charset="windows-1252">'),
        ("cp1252", '<meta http-equiv="Content-Type" content="text/html; charset=ISO-8859-1">'),
        ("cp1252", ""),
        # A stray byte, as where a server has cut a text in mid-character.
        ("utf-8", '<meta charset="UTF-8"><meta content="\udcc3">'),
        ("utf-8", '<meta content="\udcc3">'),
    ],
)
def test_a_name_keeps_its_letters(keyway, encoding, head):
    user = {"id": "AQID", "name": "Zoë “Z” @home </form>", "displayName": json.dumps(OPTIONS)}
    options = {"user": user, "rp": {"name": "x"}, "pubKeyCredParams": [], "challenge": "AAAA"}
    text = page(f"<p title='{html.escape(json.dumps(options, ensure_ascii=False))}'>", head)

    assert keyway("decode", "--json", input=text.encode(encoding, "surrogateescape")).json()["user"] == user


@pytest.mark.parametrize("wrap", [lambda sets: sets, lambda sets: script(json.dumps(sets))], ids=["JSON", "page"])
def test_picking_among_unequal_sets(keyway, wrap):
    text = wrap([OPTIONS, dict(reversed(OPTIONS.items())), OTHER])

    keyway("decode", input=text).fails(2, "2 sets", "--pick")
    assert keyway("decode", "--json", "--pick", "1", input=text).json()["challenge"] == OPTIONS["challenge"]
    assert keyway("decode", "--json", "--pick", "2", input=text).json()["challenge"] == OTHER["challenge"]
    for number in "03":
        keyway("decode", "--pick", number, input=text).fails(2, "from 1 to 2")


def test_a_challenge_that_is_text(keyway, served_key):
    text = "sign this: é"
    options = {"challenge": text, "rp": {}, "user": {"id": "AQID", "name": "a"}, "pubKeyCredParams": []}
    (keyway.folder / "page").write_text(script(f"o = {json.dumps(options)}"))
    keyway.env["KEYWAY_ORIGIN"] = "https://example.com"

    keyway("register", "page").fails(2, "--challenge-is-text")
    made = keyway("register", "page", "--challenge-is-text").json()

    keyway("verify", "--rp", "example.com", "--challenge", b64url(text.encode()), input=made).ok()
    keyway("verify", "--options", "page", "--challenge-is-text", input=made).ok()


@pytest.mark.parametrize("flags", [[], ["--challenge-is-text"]])
@pytest.mark.parametrize(
    "call", ["Uint8Array.from('abcd', c => c.charCodeAt(0))", "new TextEncoder().encode('abcd')", "Buffer.from('abcd')"]
)
def test_a_script_that_takes_the_challenge_as_text_is_followed(keyway, call, flags):
    assert keyway("decode", "--json", *flags, input=script(LITERAL % call)).json()["challenge"] == b64url(b"abcd")


@pytest.mark.parametrize(
    "call", ["Buffer.from('abcd', 'base64')", "base64URLStringToBuffer('abcd')", "bufferDecode('abcd')"]
)
def test_a_script_that_decodes_the_challenge_is_followed(keyway, call):
    assert keyway("decode", "--json", input=script(LITERAL % call)).json()["challenge"] == "abcd"


@pytest.mark.parametrize(
    ("code", "mediation"),
    [
        ("create({publicKey: %s, signal: c.signal, mediation: 'conditional'})", "conditional"),
        ('create({"mediation": "conditional", "publicKey": %s})', "conditional"),
        ("get({mediation: 'conditional'}); create({publicKey: %s})", None),
        ("if (a) { mediation = 'conditional'; create({publicKey: %s}) }", None),
    ],
)
def test_conditional_mediation_in_a_page_waives_presence(keyway, code, mediation):
    options = {"challenge": "AAAA", "rp": {}, "user": {"id": "AQID", "name": "a"}, "pubKeyCredParams": []}
    (keyway.folder / "page").write_text(script(code % json.dumps(options)))
    keyway.env["KEYWAY_ORIGIN"] = "https://example.com"
    made = keyway("register", "page", "--device", f"virtual:{keyway.create_key()}").json()
    attestation = bytearray(unb64url(made["response"]["attestationObject"]))
    attestation[attestation.index(hashlib.sha256(b"example.com").digest()) + 32] &= ~1
    made["response"] = {"clientDataJSON": made["response"]["clientDataJSON"], "attestationObject": b64url(attestation)}

    assert keyway("verify", "--options", "page", input=made).returncode == (0 if mediation else 8)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (page("<form><input name=code_challenge value=AAAA></form>"), ['titled "Sign in"', "network panel"]),
        (page(f"<!-- <p title='{TEXT}'> --><p>{TEXT}</p>"), ["no WebAuthn options"]),
        ("navigator.credentials.get(await (await fetch('/begin')).json())", ["network panel"]),
        (script(LITERAL % "document.getElementById('chal').value"), ["no WebAuthn options"]),
        (script(LITERAL % "hexToBuffer('abcd')"), ["no WebAuthn options"]),
        (script(LITERAL % "`${challenge}`"), ["no WebAuthn options"]),
        *[
            (script(LITERAL % call), ["no WebAuthn options"])
            for call in (
                "Buffer.from('abcd', 'hex')",
                "stringToBuffer('abcd')",
                "atob('abcd' + rest)",
                "base64.encode('abcd')",
            )
        ],
        *[
            (script("o = {challenge: 'AAAA', allowCredentials: []}; " + code), ["allowCredentials is computed"])
            for code in ("o.allowCredentials = [{id: atob('AQID')}]", "o.allowCredentials.push({id: atob('AQID')})")
        ],
        ("<p " + " ".join(f"a{number}" for number in range(5000)) + ">", ["attributes", "256"]),
        (script("o = {challenge: 'AAAA', allowCredentials: ids}"), ["allowCredentials is computed"]),
        (page('<p data-challenge="AAAA" data-rp="example.com">'), ["other names", "data-challenge"]),
        (script("let isUserIdentified = false; {let challenge = 'AAAA'} {let challenge = 'BBBB'}"), ["computed"]),
        (script("var serverChallenge = 'AAAA'"), ["other names", "serverChallenge"]),
        ({"data": {"challenge_b64": "A" * 43, "rp_id": "example.com"}}, ["other names", "challenge_b64"]),
        (page("").ljust(4 * MEBIBYTE + 1), ["4 MiB"]),
    ],
    ids=lambda value: value[-1] if isinstance(value, list) else "",
)
def test_a_refusal_points_the_right_way(keyway, text, words):
    keyway("assert", "--origin", "https://example.com", input=text).fails(2, *words)


def test_bytes_outside_the_declared_encoding_bring_only_keyways_own_error(keyway):
    result = keyway("decode", "--json", input=b"<meta charset=shift_jis><p>\xff\xff\x81</p>")

    assert (result.returncode, json.loads(result.stderr)["code"]) == (2, "malformedInput")


def test_flat_creation_options_are_not_called_request_options(keyway):
    flat = {"challenge": "AAAA", "rpId": "example.com", "userId": "AQID", "userName": "alice"}

    keyway("register", "--origin", "https://example.com", input=flat).fails(2, "other names", "userId")


HOSTILE = hostile(MEBIBYTE // 8)


@pytest.mark.parametrize("shape", HOSTILE)
def test_a_hostile_page_is_refused(keyway, shape):
    result = keyway("assert", "--origin", "https://example.com", input=HOSTILE[shape]).fails(2)

    assert len(result.stderr.splitlines()) == 2
