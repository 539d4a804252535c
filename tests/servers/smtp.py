"""An SMTP server. Usage: smtp.py [tls] [starttls] [{silent,refuse,drop}-STAGE]

A stage is a command, or `greeting`, or `message` for the answer to the final dot."""

import base64
import socketserver
import sys
import threading

import letter
import serving


class Handler(socketserver.StreamRequestHandler):
    def answer(self, stage, text, quoted=""):
        if f"silent-{stage}" in sys.argv:
            serving.publish("stalled", stage)
            threading.Event().wait()
        if f"drop-{stage}" in sys.argv:
            sys.exit()
        if f"refuse-{stage}" in sys.argv:
            text = f"550-5.7.1 no {stage}\r\n550 5.7.1 see \x1b[1m the policy {quoted}"
        self.request.sendall(text.encode() + b"\r\n")

    def read_message(self):
        lines = list(iter(self.rfile.readline, b".\r\n"))
        assert all(line.endswith(b"\r\n") for line in lines)
        return b"".join(line.removeprefix(b".")[:-2] + b"\n" for line in lines)

    def handle(self):
        seen = {"recipients": [], "tls": "tls" in sys.argv}
        self.answer("greeting", "220 ready")
        while line := self.rfile.readline().decode().strip():
            verb = line.split()[0].lower()
            argument = line.partition("<")[2].partition(">")[0]
            if verb == "ehlo":
                seen["greeting"] = line.partition(" ")[2]
                offer = "250-STARTTLS\r\n" if "starttls" in sys.argv else ""
                self.answer(verb, f"250-hello\r\n{offer}250 AUTH PLAIN")
            elif verb == "starttls":
                self.answer(verb, "220 go on")
                self.request = serving.tls_context().wrap_socket(self.request, server_side=True)
                self.rfile = self.request.makefile("rb")
                seen["tls"] = True
            elif verb == "auth":
                self.answer("challenge", "334 ")
                encoded = self.rfile.readline().decode().strip()
                seen["login"] = base64.b64decode(encoded).decode().split("\0")[1:]
                self.answer(verb, "235 welcome", quoted=f"{encoded} {seen['login']}")
            elif verb == "rcpt" and argument.startswith("gone@"):
                self.answer(verb, "550 no such user")
            elif verb == "data" and "refuse-data" not in sys.argv:
                self.answer(verb, "354 go on")
                serving.record(**seen, **letter.decode(self.read_message()))
                self.answer("message", "250 taken")
            else:
                if verb == "mail":
                    seen["sender"] = argument
                if verb == "rcpt":
                    seen["recipients"].append(argument)
                self.answer(verb, "221 bye" if verb == "quit" else "250 fine")


serving.serve(Handler, tls="tls" in sys.argv)
