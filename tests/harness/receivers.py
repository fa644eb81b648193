"""Real servers on loopback that keep what martsync sends them."""

import json
import socket
import ssl
import subprocess
import threading
from email import message_from_bytes, policy
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult

from .waiting import wait_until

MAIL_PASSWORD = "m@il/p%41ss"


class Webhook:
    """Answers each POST with `status`, and keeps those that it took."""

    def __init__(self):
        self.posts = []
        self.headers = []
        self.status = 200
        self.refused = 0
        webhook = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                status = webhook.status
                if status == 200:
                    webhook.headers.append(self.headers)
                    webhook.posts.append(body)
                else:
                    webhook.refused += 1
                self.send_response(status)
                self.send_header("Content-Length", "0")
                self.end_headers()

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}/services/hook-secret"
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()

    def close(self):
        self._server.shutdown()
        self._server.server_close()

    @property
    def alerts(self):
        return [alert for post in self.posts for alert in post["alerts"]]

    @property
    def told(self):
        return [(alert["state"], alert["kind"], alert["name"]) for alert in self.alerts]

    def wait_for(self, *alert):
        wait_until(lambda: alert in self.told, f"the webhook gets {alert}")


class MailServer:
    """`security` is "smtps", "starttls" or None. With either of the two it demands a login."""

    def __init__(self, folder, security):
        self.mails = []
        self.certificate = folder / "mail.pem"
        options = {}
        if security:
            context = self._make_certificate(folder)
            options = {"authenticator": self._authenticate}
            if security == "smtps":
                options |= {"ssl_context": context, "auth_require_tls": False}
            else:
                options |= {"tls_context": context, "require_starttls": True}
        self._needs_login = bool(security)
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        self._controller = Controller(self, "127.0.0.1", port, server_hostname="mail", **options)
        self._controller.start()
        login = "etl:${MAIL_PASSWORD}@" if security else ""
        self.url = f"{'smtps' if security == 'smtps' else 'smtp'}://{login}127.0.0.1:{port}"

    def close(self):
        self._controller.stop()

    def _make_certificate(self, folder):
        key = folder / "mail.key"
        command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2"
        names = "-subj /CN=127.0.0.1 -addext subjectAltName=IP:127.0.0.1"
        files = ["-keyout", key, "-out", self.certificate]
        subprocess.run([*f"{command} {names}".split(), *files], check=True, capture_output=True)
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(self.certificate, key)
        return context

    @staticmethod
    def _authenticate(server, session, envelope, mechanism, login):
        right = (login.login, login.password) == (b"etl", MAIL_PASSWORD.encode())
        return AuthResult(success=right, handled=False)

    async def handle_DATA(self, server, session, envelope):
        if self._needs_login and not session.authenticated:
            return "530 Authentication required"
        mail = message_from_bytes(envelope.content, policy=policy.default)
        self.mails.append((envelope.rcpt_tos, mail))
        return "250 OK"
