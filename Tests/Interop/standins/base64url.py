"""Base64url as WebAuthn and JOSE use it: without padding."""

from support import b64url, unb64url

encode = b64url


def decode(text: str) -> bytes:
    """Raises ValueError for anything but the one canonical spelling."""
    data = unb64url(text)
    if encode(data) != text:
        raise ValueError(f"not unpadded base64url: {text!r}")
    return data
