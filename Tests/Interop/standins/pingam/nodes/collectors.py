"""Nodes that show something or collect a value. Each value lands in `am.answers`, under the prompt."""

import json
from dataclasses import dataclass, field

from ..journey import Node, Throw, ask
from ..steps import Callback, Step


def _collect(run, key: str, kind: str, outputs: dict, preset):
    run.am.answers[key] = (yield from ask(Callback(kind, outputs, {"": preset})))[""]
    return run.am.answers[key]


def _chosen(options, index: int) -> str:
    if index not in range(len(options)):
        raise Throw(f"option {index} is not among {options}")
    return options[index]


def confirmation(options, default: int, preset: int) -> Callback:
    outputs = {"prompt": "", "messageType": 0, "options": list(options), "optionType": -1, "defaultOption": default}
    return Callback("Confirmation", outputs, {"": preset})


def text_output(message: str, message_type: int = 0) -> Callback:
    return Callback("TextOutput", {"message": message, "messageType": str(message_type)})


@dataclass
class Username(Node):
    prompt: str = "User Name"

    def process(self, run):
        run.username = yield from _collect(run, self.prompt, "Name", {"prompt": self.prompt}, "")
        return "outcome"


@dataclass
class Password(Node):
    prompt: str = "Password"

    def process(self, run):
        run.password = yield from _collect(run, self.prompt, "Password", {"prompt": self.prompt}, "")
        return "outcome"


@dataclass
class TextInput(Node):
    prompt: str = "Nickname"
    default: str | None = None

    def process(self, run):
        outputs = {"prompt": self.prompt} | ({} if self.default is None else {"defaultText": self.default})
        yield from _collect(run, self.prompt, "TextInput", outputs, "")
        return "outcome"


def _validated(run, kind: str, outputs: dict, preset, failed_policy):
    """Asks until the value meets its policy and the client wants more than validation."""
    failed = None
    while True:
        state = {"failedPolicies": [json.dumps(failed)] if failed else [], "validateOnly": False}
        values = yield from ask(Callback(kind, outputs | state, {"": preset, "validateOnly": False}))
        run.am.answers[outputs["prompt"]] = values[""]
        failed = failed_policy(values[""])
        if not failed and not values["validateOnly"]:
            return values[""]


def _long_enough(run, kind: str, outputs: dict, min_length: int):
    failure = {"params": {"minLength": min_length}, "policyRequirement": "MIN_LENGTH"}
    policy = {"policyId": "minimum-length", "policyRequirements": ["MIN_LENGTH"], "params": failure["params"]}
    outputs = outputs | {"policies": {"policyRequirements": ["MIN_LENGTH"], "policies": [policy]}}
    return _validated(run, kind, outputs, "", lambda text: failure if len(text) < min_length else None)


@dataclass
class ValidatedUsername(Node):
    prompt: str = "Username"
    min_length: int = 3

    def process(self, run):
        run.username = yield from _long_enough(run, "ValidatedCreateUsername", {"prompt": self.prompt}, self.min_length)
        return "outcome"


@dataclass
class ValidatedPassword(Node):
    prompt: str = "Password"
    min_length: int = 8

    def process(self, run):
        outputs = {"echoOn": False, "prompt": self.prompt}
        run.password = yield from _long_enough(run, "ValidatedCreatePassword", outputs, self.min_length)
        return "outcome"


@dataclass
class Attribute(Node):
    attribute: str = "givenName"
    prompt: str = "First Name"
    kind: str = "String"  # Or "Number" or "Boolean".
    required: bool = True

    def process(self, run):
        preset = {"String": "", "Number": None, "Boolean": False}[self.kind]
        outputs = {"name": self.attribute, "prompt": self.prompt, "required": self.required}
        outputs |= {"policies": {}, "value": preset}
        yield from _validated(run, f"{self.kind}AttributeInput", outputs, preset, self._failed_policy)
        return "outcome"

    def _failed_policy(self, value):
        return {"policyRequirement": "REQUIRED"} if self.required and value in ("", None) else None


@dataclass
class Choice(Node):
    """The outcome is the choice's text if `on` gave that a branch."""

    prompt: str = "Colour"
    choices: tuple = ("red", "green", "blue")
    default: int = 0

    def process(self, run):
        outputs = {"prompt": self.prompt, "choices": list(self.choices), "defaultChoice": self.default}
        choice = _chosen(self.choices, (yield from _collect(run, self.prompt, "Choice", outputs, self.default)))
        return choice if choice in self.branches else "outcome"


@dataclass
class Message(Node):
    """A text and two buttons. The first gives "true", the second "false"."""

    message: str = "Go on?"
    options: tuple = ("Yes", "No")

    def process(self, run):
        _, button = yield Step([text_output(self.message), confirmation(self.options, default=1, preset=0)])
        run.am.answers[self.message] = button[""]
        return _chosen(("true", "false"), button[""])


@dataclass
class TextOutput(Node):
    message: str
    message_type: int = 0  # 0 information, 1 warning, 2 error, 4 script.

    def process(self, run):
        yield from ask(text_output(self.message, self.message_type))
        return "outcome"


@dataclass
class Metadata(Node):
    data: object = field(default_factory=lambda: {"stage": "Welcome"})

    def process(self, run):
        yield from ask(Callback("Metadata", {"data": self.data}))
        return "outcome"


@dataclass
class HiddenValue(Node):
    id: str = "clientScriptOutputData"
    value: str = ""

    def process(self, run):
        yield from _collect(run, self.id, "HiddenValue", {"value": self.value, "id": self.id}, self.id)
        return "outcome"


@dataclass
class AppRegistration(Node):
    """Offers an authenticator app's secret, with buttons. The one that is pressed is recorded under "app"."""

    uri: str = "otpauth://totp/Example:alice?secret=JBSWY3DPEHPK3PXP&issuer=Example"
    options: tuple = ("Next",)

    def process(self, run):
        hidden = Callback(
            "HiddenValue", {"value": self.uri, "id": "mfaDeviceRegistration"}, {"": "mfaDeviceRegistration"}
        )
        *_, button = yield Step([text_output("Scan the code."), hidden, confirmation(self.options, 0, preset=0)])
        run.am.answers["app"] = _chosen(self.options, button[""])
        return "outcome"


@dataclass
class Protect(Node):
    """A PingOne Protect evaluation, from the marketplace or built in. Recorded as "signals" and "clientError"."""

    built_in: bool = False

    def process(self, run):
        if self.built_in:
            inputs = {"signals": "", "clientError": ""}
            run.am.answers |= yield from ask(
                Callback("PingOneProtectEvaluation", {"pauseBehavioralData": True}, inputs)
            )
            return "outcome"
        data = {"_type": "PingOneProtect", "_action": "protect_risk_evaluation", "envId": "env"}
        ids = ("pingone_risk_evaluation_signals", "clientError")
        hidden = [Callback("HiddenValue", {"value": "", "id": id}, {"": id}) for id in ids]
        _, signals, error = yield Step([Callback("Metadata", {"data": data}), *hidden])
        run.am.answers |= {"signals": signals[""], "clientError": error[""]}
        return "outcome"


@dataclass
class Terms(Node):
    """Recorded under "terms". Asks again until they are accepted."""

    terms: str = "Be kind."

    def process(self, run):
        outputs = {"version": "1.0", "terms": self.terms, "createDate": "2024-01-02T03:04:05.000Z"}
        while not (yield from _collect(run, "terms", "TermsAndConditions", outputs, False)):
            pass
        return "outcome"


@dataclass
class Kba(Node):
    """Recorded as {"question": ..., "answer": ...}."""

    prompt: str = "Select a security question"
    questions: tuple = ("First pet?", "First school?")
    own_question: bool = True

    def process(self, run):
        outputs = {"prompt": self.prompt, "predefinedQuestions": list(self.questions)}
        outputs["allowUserDefinedQuestions"] = self.own_question
        values = yield from ask(Callback("KbaCreate", outputs, {"question": "", "answer": ""}))
        run.am.answers[self.prompt] = values
        if not all(values.values()) or not (self.own_question or values["question"] in self.questions):
            return run.reject("the question or its answer is missing or not allowed")
        return "outcome"


@dataclass
class Consent(Node):
    message: str = "Share your profile?"
    required: bool = True

    def process(self, run):
        outputs = {"name": "profile", "displayName": "Profile", "icon": "", "accessLevel": "Actual Profile"}
        outputs |= {"isRequired": self.required, "message": self.message, "fields": ["mail"]}
        agreed = yield from _collect(run, self.message, "ConsentMapping", outputs, False)
        return "outcome" if agreed or not self.required else "false"


@dataclass
class DeviceProfile(Node):
    """Recorded, parsed, under "deviceProfile"."""

    metadata: bool = True
    location: bool = False

    def process(self, run):
        outputs = {"metadata": self.metadata, "location": self.location, "message": ""}
        text = yield from _collect(run, "deviceProfile", "DeviceProfile", outputs, "")
        try:
            run.am.answers["deviceProfile"] = json.loads(text)
        except ValueError:
            raise Throw(f"the device profile is not JSON: {text!r}") from None
        return "outcome"


@dataclass
class Unknown(Node):
    """A callback of any type, with one text input. Recorded under its type."""

    type: str = "ReCaptchaCallback"
    outputs: dict = field(default_factory=lambda: {"recaptchaSiteKey": "site-key"})

    def process(self, run):
        yield from _collect(run, self.type, self.type.removesuffix("Callback"), self.outputs, "")
        return "outcome"
