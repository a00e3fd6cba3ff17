"""An HTTPS proxy on loopback, through which a loopback server can answer for any name."""

import select
import socket
import socketserver
import threading

from support import PATIENCE


class Proxy(socketserver.ThreadingTCPServer):
    """Tunnels every CONNECT to one loopback port, whatever it names."""

    daemon_threads = True

    def __init__(self, port):
        super().__init__(("127.0.0.1", 0), None)
        self.port, self.asked = port, []
        self.url = f"http://user:proxy-secret@127.0.0.1:{self.server_address[1]}"
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def finish_request(self, client, _):
        self.asked.append(client.recv(4096).split(b" HTTP/")[0].decode())
        client.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
        with socket.create_connection(("127.0.0.1", self.port)) as server:
            while ready := select.select([client, server], [], [], PATIENCE)[0]:
                if not (data := ready[0].recv(65536)):
                    return
                (server if ready[0] is client else client).sendall(data)
