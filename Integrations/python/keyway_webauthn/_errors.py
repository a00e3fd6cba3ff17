"""The one exception."""

from __future__ import annotations


class KeywayError(RuntimeError):
    """Any failure. Programs match `code`, or `name`, which is the exception that a browser would give."""

    def __init__(self, message: str, code: str = "system", name: str | None = None, hint: str | None = None) -> None:
        super().__init__(message)
        self.message = message
        self.code = code
        self.name = name
        self.hint = hint

    def __str__(self) -> str:
        return f"{self.message}; {self.hint}" if self.hint else self.message


def bad_input(message: str, code: str = "invalidInput") -> KeywayError:
    return KeywayError(message, code, "TypeError")
