"""Callbacks on the wire: numbering those that go out, and checking those that come back."""

import json
from dataclasses import dataclass, field

from .rest import refusal


@dataclass
class Callback:
    kind: str  # The type, without "Callback".
    outputs: dict
    inputs: dict = field(default_factory=dict)  # Preset values by suffix; the main input has the suffix "".


@dataclass
class Step:
    callbacks: list[Callback]
    page: dict | None = None  # A page's stage, header and description.

    def body(self, auth_id: str) -> dict:
        callbacks = []
        for index, callback in enumerate(self.callbacks):
            wire = {"type": f"{callback.kind}Callback", "output": _pairs(callback.outputs)}
            if callback.inputs:
                wire["input"] = _pairs(callback.inputs, prefix=f"IDToken{index + 1}")
            if self.page is not None:
                wire["_id"] = index
            callbacks.append(wire)
        return {"authId": auth_id, "callbacks": callbacks} | (self.page or {})

    def answers(self, returned: dict) -> list[dict]:
        """Each callback's input values by suffix. Refuses a step in which anything else has changed."""
        sent = self.body(returned["authId"])
        try:
            unchanged = _without_values(returned) == _without_values(sent)
        except (KeyError, TypeError, AttributeError):
            unchanged = False
        if not unchanged:
            why = f"the step came back changed: sent {_without_values(sent)}, got {json.dumps(returned)}"
            raise refusal(400, "Incorrect callbacks found in JSON response", why)
        return [_values(callback, wire) for callback, wire in zip(self.callbacks, returned["callbacks"], strict=True)]


def _pairs(values: dict, prefix: str = "") -> list[dict]:
    return [{"name": prefix + name, "value": value} for name, value in values.items()]


def _without_values(step: dict) -> str:
    copy = json.loads(json.dumps(step))
    for callback in copy["callbacks"]:
        for item in callback.get("input", []):
            del item["value"]
    return json.dumps(copy, sort_keys=True)


def _values(callback: Callback, wire: dict) -> dict:
    values = {}
    for (suffix, preset), item in zip(callback.inputs.items(), wire.get("input", []), strict=True):
        # Only a number is preset to null.
        allowed = (int, float, type(None)) if preset is None else (type(preset),)
        if type(item["value"]) not in allowed:
            raise refusal(400, f"{item['name']} of {wire['type']} holds a {type(item['value']).__name__}")
        values[suffix] = item["value"]
    return values
