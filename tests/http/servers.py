"""What stands between Detent and a service: nginx, Squid, and an HTTP/2 server that follows a script."""

import contextlib
import os
import shutil
import socket
import ssl
import struct
import subprocess
import threading
from types import SimpleNamespace

from centre import eventually


def make_certificate(folder, name):
    """A self-signed one for 127.0.0.1."""
    made = SimpleNamespace(file=folder / f"{name}.pem", key=folder / f"{name}.key")
    command = f"openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN={name}"
    subprocess.run(
        [*command.split(), "-addext", "subjectAltName=IP:127.0.0.1", "-out", made.file, "-keyout", made.key],
        check=True,
        capture_output=True,
    )
    made.tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    made.tls.load_cert_chain(made.file, made.key)
    return made


def reserve_port(case):
    """A server that sets SO_REUSEADDR can listen on it, and the system gives it to no other."""
    held = case.enterContext(socket.socket())
    held.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    held.bind(("127.0.0.1", 0))
    return held.getsockname()[1]


def start_server(case, port, program, *arguments):
    path = shutil.which(program, path=os.environ["PATH"] + ":/usr/sbin")
    assert path, f"{program} is not installed"
    log = case.folder / f"{program}.out"
    with log.open("w") as output:
        process = subprocess.Popen([path, *arguments], stdout=output, stderr=output)
    case.addCleanup(process.wait)
    case.addCleanup(process.terminate if program == "nginx" else process.kill)

    def listens():
        assert process.poll() is None, log.read_text()
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    eventually(listens)
    return process


class Nginx:
    """It answers 200 over HTTP/2, but hangs up on /drop."""

    def __init__(self, case, certificate, settings=""):
        port = reserve_port(case)
        self.url = f"https://127.0.0.1:{port}"
        self.log = case.folder / "access.log"
        temporary = "".join(f"{use}_temp_path tmp;" for use in "client_body fastcgi proxy scgi uwsgi".split())
        (case.folder / "nginx.conf").write_text(
            f"""daemon off; pid nginx.pid; error_log stderr info; events {{ worker_connections 1000; }}
            http {{
              {temporary} {settings}
              log_format keys '$server_protocol $http_idempotency_key';
              access_log {self.log} keys;
              server {{
                listen 127.0.0.1:{port} ssl http2;
                ssl_certificate {certificate.file}; ssl_certificate_key {certificate.key};
                location / {{ return 200; }}
                location /drop {{ return 444; }}
              }}
            }}"""
        )
        self.process = start_server(case, port, "nginx", "-p", case.folder, "-c", "nginx.conf", "-e", "stderr")

    def keys(self):
        """It stops nginx, and gives the idempotency key of each HTTP/2 request that nginx processed."""
        self.process.terminate()
        self.process.wait()
        return [line.split()[1] for line in self.log.read_text().splitlines() if line.startswith("HTTP/2.0")]


def start_squid(case, tunnels):
    """Returns its URL. Without `tunnels` it is as Debian ships it, which allows one only to port 443."""
    port = reserve_port(case)
    (case.folder / "squid.conf").write_text(
        f"""http_port 127.0.0.1:{port}
        acl SSL_ports port 443
        {"" if tunnels else "http_access deny CONNECT !SSL_ports"}
        http_access allow all
        visible_hostname test
        dns_nameservers 127.0.0.1
        pid_filename none
        access_log none
        cache_log /dev/null
        netdb_filename none
        pinger_enable off
        cache deny all
        max_filedescriptors 1024
        """
    )
    case.folder.chmod(0o755)  # Root's Squid becomes another user.
    start_server(case, port, "squid", "-N", "-n", f"test{port}", "-f", case.folder / "squid.conf")
    return f"http://127.0.0.1:{port}"


DATA, HEADERS, RST_STREAM, SETTINGS, GOAWAY = 0, 1, 3, 4, 7
NO_ERROR, INTERNAL_ERROR, REFUSED_STREAM, CANCEL = 0, 2, 7, 8


def frame(kind, stream, payload=b"", flags=0):
    return struct.pack(">I", len(payload))[1:] + struct.pack(">BBI", kind, flags, stream) + payload


def success(stream):
    return frame(HEADERS, stream, b"\x88", flags=5)  # Status 200, which ends the headers and the stream.


def reset(stream, error):
    return frame(RST_STREAM, stream, struct.pack(">I", error))


def go_away(last_stream):
    return frame(GOAWAY, 0, struct.pack(">II", last_stream, NO_ERROR))


class ScriptedHttp2:
    """For what nginx cannot be made to do at will. `answer(stream)` gives the frames that answer a request, and
    None among them hangs up. `streams` has each request's."""

    def __init__(self, case, certificate, answer):
        certificate.tls.set_alpn_protocols(["h2"])
        self.tls, self.answer, self.streams = certificate.tls, answer, []
        self.listener = case.enterContext(socket.create_server(("127.0.0.1", 0)))
        case.addCleanup(self.listener.shutdown, socket.SHUT_RDWR)
        self.url = f"https://127.0.0.1:{self.listener.getsockname()[1]}"
        threading.Thread(target=self.accept, daemon=True).start()

    def accept(self):
        with contextlib.suppress(OSError):
            while True:
                threading.Thread(target=self.serve, args=(self.listener.accept()[0],), daemon=True).start()

    def serve(self, plain):
        with contextlib.suppress(OSError), self.tls.wrap_socket(plain, server_side=True) as connection:
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            with connection.makefile("rb") as incoming:
                incoming.read(len("PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n"))
                connection.sendall(frame(SETTINGS, 0) + frame(SETTINGS, 0, flags=1))
                while len(head := incoming.read(9)) == 9:
                    kind, flags, stream = struct.unpack(">BBI", head[3:])
                    incoming.read(int.from_bytes(head[:3], "big"))
                    if kind in (DATA, HEADERS) and flags & 1:
                        self.streams.append(stream)
                        for reply in self.answer(stream):
                            if reply is None:
                                return
                            connection.sendall(reply)
