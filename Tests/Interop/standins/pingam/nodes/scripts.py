"""Scripts with their options laid out as in AM's, amid text that would mislead a careless parser."""

from .options import CreationOptions, Options, RequestOptions, compact, signed

SPINNER = '/* Shows a spinner. */\ndocument.getElementById("callbacksPanel").className = "waiting";\n'

_OPENING = """/*
 * A stand-in for the server's script. It's read, never run.
 */

if (!window.PublicKeyCredential) {
    document.getElementById('webAuthnOutcome').value = "unsupported";
    document.getElementById("loginButton_0").click();
}
"""


def options_script(options: Options) -> str:
    creating = isinstance(options, CreationOptions)
    if options.version >= (8, 1):
        declaration = f"var scriptContext = {compact(options.metadata())};\n"
        declaration += "var challenge = new Int8Array(bytesOf(scriptContext.challenge)).buffer;"
        argument = "optionsFrom(scriptContext, challenge)"
    elif creating:
        declaration, argument = _creation(options), "publicKey"
    else:
        declaration, argument = _request(options), "options"
    outcome = "JSON.stringify({ legacyData: parts })" if options.version >= (8, 0) else "parts"
    return f"""{_OPENING}
{declaration}

navigator.credentials.{"create" if creating else "get"}({{ "publicKey" : {argument} }})
    .then(function (credential) {{
        var parts = textOf(credential.response.clientDataJSON) + "::" + new Int8Array(bytesIn(credential)).toString();
        submit({outcome});
    }}).catch(function (err) {{
        submit("ERROR" + "::" + err);
    }});
"""


def _members(options: Options, *members: str) -> str:
    extensions = [f"extensions: {compact(options.extensions)}"] if options.version >= (8, 0) else []
    return ",\n    ".join(member for member in [*members, *extensions] if member)


def _challenge(options: Options) -> str:
    array = "Uint8Array" if options.version < (6, 5, 3) else "Int8Array"
    return f"challenge: new {array}({signed(options.challenge)}).buffer"


def _descriptors(options: Options) -> str:
    if options.version >= (6, 5, 3):
        return options.descriptors()
    return ",".join(
        f'{{\n    type: "public-key",\n    id: new Int8Array({signed(id)}).buffer\n}}' for id in options.credentials
    )


def _request(options: RequestOptions) -> str:
    early, listed_apart = options.version < (6, 5, 3), options.version < (7, 0)
    members = _members(
        options,
        _challenge(options),
        f"timeout: {options.timeout}",
        "" if early else f'userVerification: "{options.user_verification}"',
        "allowCredentials: acceptableCredentials" if listed_apart else options.allow_fragment(),
    )
    listing = f"var acceptableCredentials = [\n    {_descriptors(options)}\n];\n\n" if listed_apart else ""
    return f"{listing}var options = {{\n    {'' if early else options.rp_fragment('rpId')}\n    {members}\n}};"


def _creation(options: CreationOptions) -> str:
    rp = f'{options.rp_fragment("id")}\n        name: "{options.rp_name}"'
    parameters = options.parameters()
    if options.version < (6, 5, 3):
        rp = f'name: "{options.rp_name}",\n        id: "{options.rp_id}"'
        parameters = parameters.replace('"type"', "type").replace('"alg"', "alg")
    # Names are pasted in without escaping, as AM does.
    user = f"""id: Uint8Array.from("{options.user_id}", function (c) {{ return c.charCodeAt(0) }}),
        name: "{options.user_name}",
        displayName: "{options.display_name}\""""
    members = _members(
        options,
        _challenge(options),
        f"// The relying party:\n    rp: {{\n        {rp}\n    }}",
        f"// The user:\n    user: {{\n        {user}\n    }}",
        f"pubKeyCredParams: {parameters}",
        f'attestation: "{options.attestation}"',
        f"timeout: {options.timeout}",
        f"excludeCredentials: [{_descriptors(options)}]",
        f"authenticatorSelection: {compact(options.selection())}",
    )
    return f"var publicKey = {{\n    {members}\n}};"


def recovery_codes_script(heading: str, codes: list[str], device_name: str) -> str:
    lines = [f"<h3>{heading}</h3>"]
    for code in codes:
        lines += [r"<div class=\"text-center\">", code, "</div>"]
    lines += [r"<div class=\"panel-body text-center\">", f"<p>Keep these for <em>{device_name}</em></p>", "</div>"]
    html = " +\n    ".join(rf'"{line}\n"' for line in lines)
    return f'/* Shows the codes. */\n\ndocument.getElementById("callbacksPanel").innerHTML = {html};\n'
