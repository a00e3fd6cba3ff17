"""Connects the page script to a `User`, under Selenium."""

from __future__ import annotations

import contextlib
import itertools
import json
import queue
import threading
import urllib.request
from concurrent.futures import Future
from typing import Any

import websocket

from ._errors import KeywayError
from ._user import Bridge, HasHandle, User


def install_in_selenium(driver: Any, key: HasHandle, unchecked: bool) -> User:
    if user := Bridge.reinstall(driver, key, unchecked):
        return user
    bridge = Bridge(key, unchecked)
    if url := _devtools_url(driver.capabilities):
        _DevTools(url, bridge).start()
    elif isinstance(url := driver.capabilities.get("webSocketUrl"), str):
        _BiDi(url, bridge).start()
    else:
        hint = "set `options.enable_bidi = True` before making the driver"
        raise KeywayError("Keyway needs WebDriver BiDi in this browser", "usage", hint=hint)
    return bridge.installed(driver)


def _preload(page_script: str) -> str:
    """A function of `send`, which takes a string out of the page. Requests are numbered, so an answer finds its own."""
    return f"""(send) => {{
  const resolvers = [];
  const {{ Promise, JSON: {{ stringify }} }} = globalThis;  // Before the page can replace them.
  globalThis.keywayBridge = (request) => new Promise((resolve) => {{
    resolvers[resolvers.length] = resolve;
    send(stringify([resolvers.length - 1, request]));
  }});
  globalThis.keywayBridge.answer = (number, text) => resolvers[number](text);
  {page_script}
}}"""


def _devtools_url(capabilities: dict[str, Any]) -> str | None:
    options = capabilities.get("goog:chromeOptions") or capabilities.get("ms:edgeOptions") or {}
    if "debuggerAddress" not in options:
        return None
    if "se:cdp" in capabilities:  # Selenium Grid forwards it.
        return str(capabilities["se:cdp"])
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with opener.open(f"http://{options['debuggerAddress']}/json/version") as reply:
        return str(json.load(reply)["webSocketDebuggerUrl"])


class _BrowserError(KeywayError):
    """The browser refused a command, or has gone."""


class _BrowserLink:
    """The adapter's own connection to the browser. Selenium's is private, and does not keep events in order."""

    def __init__(self, url: str, bridge: Bridge) -> None:
        self.bridge = bridge
        self._socket = websocket.create_connection(url, suppress_origin=True, http_no_proxy=["*"])
        self._events: queue.SimpleQueue[dict[str, Any] | None] = queue.SimpleQueue()
        self._ids = itertools.count(1)
        self._replies: dict[int, Future[dict[str, Any]]] = {}
        threading.Thread(target=self._read, daemon=True).start()

    def set_up(self) -> None:
        """Has the script run in every frame, present and future."""
        raise NotImplementedError

    def handle(self, method: str, params: dict[str, Any], session: str | None) -> None:
        """Acts on one event."""
        raise NotImplementedError

    def start(self) -> None:
        """Returns when the open pages are ready, and goes on serving until the driver quits."""
        self.set_up()
        while not self._events.empty() and self._handle_next():
            pass
        threading.Thread(target=self._serve, daemon=True).start()

    def send(self, method: str, session: str | None = None, **params: Any) -> Future[dict[str, Any]]:
        """Sends a command. If the browser has gone, the reply says so."""
        number = next(self._ids)
        reply = self._replies[number] = Future()
        command = {"id": number, "method": method, "params": params} | ({"sessionId": session} if session else {})
        try:
            self._socket.send(json.dumps(command))
        except (websocket.WebSocketException, OSError) as error:
            self._settle(number, {"error": str(error)})
        return reply

    def call(self, method: str, **params: Any) -> Any:
        """Sends a command, and waits for its result."""
        reply = self.send(method, **params).result()
        if "error" in reply:
            raise _BrowserError(f"{method}: {reply['error']} {reply.get('message', '')}")
        return reply["result"]

    def relay(self, frame: str, urls: list[str], message: str, method: str, **target: Any) -> None:
        """Passes a page's message to `keyway`, and has the command `method` evaluate the answer in `target`."""
        number, request = json.loads(message)

        def reply(text: str) -> None:
            self.send(method, expression=f"keywayBridge.answer(...{json.dumps([number, text])})", **target)

        if request == "cancel":
            self.bridge.cancel(frame)
        else:
            self.bridge.ask(frame, urls, request, reply)

    def _serve(self) -> None:
        while self._handle_next():
            pass
        self.bridge.close()

    def _handle_next(self) -> bool:
        if event := self._events.get():
            with contextlib.suppress(_BrowserError):  # The page has gone.
                self.handle(event["method"], event["params"], event.get("sessionId"))
        return event is not None

    def _read(self) -> None:
        with contextlib.suppress(websocket.WebSocketException, OSError):
            while text := self._socket.recv():
                message = json.loads(text)
                if "method" in message:
                    self._events.put(message)
                else:
                    self._settle(message["id"], message)
        self._socket.shutdown()  # type: ignore[no-untyped-call]
        self._events.put(None)
        for number in list(self._replies):
            self._settle(number, {"error": "the browser has closed"})

    def _settle(self, number: int, message: dict[str, Any]) -> None:
        if reply := self._replies.pop(number, None):
            reply.set_result(message)


class _BiDi(_BrowserLink):
    """WebDriver BiDi, for Firefox."""

    def set_up(self) -> None:
        self.call("session.subscribe", events=["script.message", "script.realmDestroyed"])
        channel = {"type": "channel", "value": {"channel": "keyway"}}
        preload: dict[str, Any] = {"functionDeclaration": _preload(self.bridge.script), "arguments": [channel]}
        self.call("script.addPreloadScript", **preload)
        for frame in self._frames():
            self.send("script.callFunction", **preload, target={"context": frame}, awaitPromise=False).result()

    def handle(self, method: str, params: dict[str, Any], session: str | None) -> None:
        if method == "script.realmDestroyed":
            self.bridge.cancel(params["realm"])
        elif method == "script.message" and params["channel"] == "keyway":
            realm, urls = params["source"]["realm"], self._frames().get(params["source"]["context"], [])
            message = params["data"]["value"]
            self.relay(realm, urls, message, "script.evaluate", target={"realm": realm}, awaitPromise=False)

    def _frames(self) -> dict[str, list[str]]:
        """For the id of each frame: its address, and that of each frame around it."""
        found = {}

        def add(frames: list[dict[str, Any]], outer_urls: list[str]) -> None:
            for frame in frames:
                urls = found[frame["context"]] = [frame["url"], *outer_urls]
                add(frame["children"] or [], urls)

        add(self.call("browsingContext.getTree")["contexts"], [])
        return found


class _DevTools(_BrowserLink):
    """The DevTools protocol, for Chromium. ChromeDriver holds BiDi commands back while it runs another command, so
    over BiDi an `execute_script` that awaits a credential would never get it."""

    def set_up(self) -> None:
        self._frames: dict[str, dict[str, str]] = {}
        self._frame_of_context: dict[tuple[str | None, int], str] = {}
        self._attach_to_children(None).result()

    def handle(self, method: str, params: dict[str, Any], session: str | None) -> None:
        if method == "Target.attachedToTarget":
            self._prepare(params["sessionId"])
        elif method == "Page.frameAttached":
            self._frames.setdefault(params["frameId"], {"parentId": params["parentFrameId"], "url": "about:blank"})
        elif method == "Page.frameNavigated":
            self._frames[params["frame"]["id"]] = params["frame"]
        elif method == "Page.frameDetached" and params["reason"] == "remove":
            self._cancel_within(params["frameId"])
        elif method == "Target.detachedFromTarget":
            self._cancel_within(params["targetId"])
        elif method == "Runtime.executionContextCreated":
            context = params["context"]
            self._frame_of_context[session, context["id"]] = context.get("auxData", {}).get("frameId", "")
        elif method == "Runtime.bindingCalled" and params["name"] == "keywaySend":
            context = params["executionContextId"]
            frame = self._frame_of_context.get((session, context), "")
            urls = [self._frames[outer]["url"] for outer in self._outwards(frame)]
            self.relay(frame, urls, params["payload"], "Runtime.evaluate", session=session, contextId=context)

    def _attach_to_children(self, session: str | None) -> Future[dict[str, Any]]:
        kinds = [{"type": "page"}, {"type": "iframe"}]
        return self.send(
            "Target.setAutoAttach", session, autoAttach=True, waitForDebuggerOnStart=True, flatten=True, filter=kinds
        )

    def _prepare(self, session: str) -> None:
        """Sets up a tab, or a frame with a process of its own. A new one answers nothing until it is let run."""
        self.send("Page.enable", session)
        self.send("Runtime.enable", session)
        self.send("Runtime.addBinding", session, name="keywaySend")
        source = f"({_preload(self.bridge.script)})(keywaySend); delete globalThis.keywaySend"
        self.send("Page.addScriptToEvaluateOnNewDocument", session, source=source, runImmediately=True)
        self._attach_to_children(session)
        self.send("Runtime.runIfWaitingForDebugger", session)
        trees = [self.call("Page.getFrameTree", session=session)["frameTree"]]
        for tree in trees:
            self._frames[tree["frame"]["id"]] = tree["frame"]
            trees += tree.get("childFrames", [])

    def _outwards(self, frame: str) -> list[str]:
        """The id of the frame, and of each frame around it."""
        return [frame, *self._outwards(self._frames[frame].get("parentId", ""))] if frame in self._frames else []

    def _cancel_within(self, outer: str) -> None:
        self.bridge.cancel(*(frame for frame in self.bridge.waiting_frames() if outer in self._outwards(frame)))
