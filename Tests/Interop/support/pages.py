"""Pages made up in the shapes that servers use, and hostile ones."""

import base64
import html
import json

from support import unb64url

MEBIBYTE = 1 << 20


def page(body, head=""):
    return f"<!DOCTYPE html>\n<html><head><title>Sign in</title>{head}</head>\n<body>{body}</body></html>\n"


def attribute(value):
    return html.escape(json.dumps(value))


def padded(text):
    """Base64url as standard base64."""
    return base64.b64encode(unb64url(text)).decode()


def gitlab(options):
    """Creation options go in as an object, and request options as JSON in a string."""
    options = json.loads(json.dumps(options))
    options["challenge"] = padded(options["challenge"])
    for entry in [*options.get("allowCredentials", []), *([options["user"]] if "user" in options else [])]:
        entry["id"] = padded(entry["id"])
    options.pop("rpId", None)
    options.get("rp", {}).pop("id", None)
    value = json.dumps({"options": options if "user" in options else json.dumps(options)})
    script = f'\n//<![CDATA[\nwindow.gon={{}};gon.api_version="v4";gon.webauthn={value};gon.features={{}};\n//]]>\n'
    return page('<div id="app"></div>', f'<script>{script}</script><meta name="csrf-token" content="a+b/c==" />')


def keycloak(spelling, values, allowed=()):
    """`spelling` is "statements", or the quote that an object literal uses."""

    def literal(value):
        if isinstance(value, list):
            return json.dumps(",".join(map(str, value))) if spelling == "statements" else json.dumps(value)[:-1] + ",]"
        text = json.dumps(value)
        return text.replace('"', "'") if spelling == "'" else text

    if spelling == "statements":
        lines = [
            f"let {name} = {literal(value)}" + ";" * (index % 2) for index, (name, value) in enumerate(values.items())
        ]
        standard = "let publicKey = { rpId : rpId, challenge: base64url.decode(challenge, { loose: true }) };"
        script = "function first() {{\n{}\n}}\nfunction second() {{\n{}\n{}\n}}".format(
            lines[0], "\n".join(lines[1:]), standard
        )
    else:
        members = ",\n".join(f"{name} : {literal(value)}" for name, value in values.items())
        script = "".join(
            f"b.addEventListener('click', function() {{ const input = {{\n{members},\nerrmsg : {literal(text)}\n}};"
            "\nstart(input); });\n"
            for text in ("No WebAuthn here.", "No passkeys here.")
        )
    names = ["clientDataJSON", "error"]
    names += ["attestationObject", "publicKeyCredentialId", "authenticatorLabel", "transports"] * ("userid" in values)
    names += ["authenticatorData", "signature", "credentialId", "userHandle"] * ("userid" not in values)
    inputs = "".join(f'<input type="hidden" id="{name}" name="{name}"/>' for name in names)
    choices = "".join(f'<input type="hidden" name="authn_use_chk" value="{id}"/>' for id in allowed)
    return page(
        f'<form id="webauth" action="/finish?session_code=s&amp;tab_id=t" method="post">{inputs}</form>'
        f'<form id="authn_select">{choices}</form><script type="module">{script}</script>'
    )


def hostile(size):
    """Pages of about `size` bytes with no usable options, each of which is slow for some naive reader."""

    def fill(piece, before="<p>", after=""):
        return before + piece * ((size - len(before) - len(after)) // len(piece)) + after

    def numbered(template, before):
        return (before + "".join(template % number for number in range(size // len(template % 0xFFFFF))))[:size]

    def script(piece, before=""):
        return fill(piece, "<script>challenge;" + before, "</script>")

    many = "<p " + " ".join(f"a{number}" for number in range(250)) + ">"
    return {
        "paragraphs": fill("<p class=a>text</p>"),
        "nested elements": fill("<div>"),
        "stray end tags": fill("</a><br>", "<div>" * 500),
        "one tag's attributes": numbered(" a%x", "<p"),
        "many attributes": fill(many),
        "distinct tags": numbered("<a%x/>", "<p>"),
        "distinct end tags": numbered("</a%x>", "<p>"),
        "at signs": fill(" @", '<p title="challenge', '">'),
        "substitutions": script("`${a}"),
        "ampersands": fill("&"),
        "entities": fill("&colon;", '<p title="challenge', '">'),
        "open comment": fill("<!--"),
        "forms": fill("<form><input type=hidden name=a></form>"),
        "small scripts": fill("<script>challenge</script>"),
        "open braces": script("{"),
        "open literals": script("{challenge:"),
        "nested literals": script("1,", "{challenge:" * 60 + "["),
        "other challenges": script("{challenge:1};"),
        "many sets": script('{challenge:"AAAA",rpId:"a"};'),
        "open calls": script("let challenge=f("),
        "quotes": script("'"),
        "slashes": script("=/["),
        "escapes": script("\\\\", '"challenge'),
    }
