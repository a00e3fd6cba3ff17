"""Runs one WebAuthn ceremony in headless Chromium, in the guest: options on standard input, the credential out."""

import contextlib
import http.server
import os
import signal
import subprocess
import sys
import tempfile

PAGE = """<!doctype html><script type="module">
const options = OPTIONS;
try {
  const credential = options.user
    ? await navigator.credentials.create({publicKey: PublicKeyCredential.parseCreationOptionsFromJSON(options)})
    : await navigator.credentials.get({publicKey: PublicKeyCredential.parseRequestOptionsFromJSON(options)});
  fetch("/credential", {method: "POST", body: JSON.stringify(credential)});
} catch (error) {
  fetch("/error", {method: "POST", body: String(error)});
}
</script>"""


class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.send_header("Content-Type", "text/html")
        self.end_headers()
        self.wfile.write(self.server.page.encode())

    def do_POST(self):
        self.server.outcome = self.path, self.rfile.read(int(self.headers["Content-Length"])).decode()
        self.server.shutdown()


def main():
    server = http.server.ThreadingHTTPServer(("127.0.0.1", 8000), Handler)
    server.page = PAGE.replace("OPTIONS", sys.stdin.read())
    flags = ["--headless", "--no-sandbox", "--disable-gpu", "--remote-debugging-port=0"]
    command = ["chromium", *flags, f"--user-data-dir={tempfile.mkdtemp()}", "http://localhost:8000/"]
    browser = subprocess.Popen(command, stdout=sys.stderr, start_new_session=True)
    try:
        server.serve_forever()
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(browser.pid, signal.SIGKILL)
    path, body = server.outcome
    if path == "/error":
        sys.exit(body)
    print(body)


if __name__ == "__main__":
    main()
