"""An HTTP server whose path says how it behaves. Usage: web.py [tls]"""

import http.server
import sys
import threading
import time
import urllib.parse

import serving


class Handler(http.server.BaseHTTPRequestHandler):
    def answer(self, status, body=b"", **headers):
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def respond(self):
        url = urllib.parse.urlsplit(self.path)
        body = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
        serving.record(
            method=self.command,
            path=url.path,
            query=dict(urllib.parse.parse_qsl(url.query)),
            headers=dict(self.headers),
            body=body,
            form=dict(urllib.parse.parse_qsl(body)),
        )
        word = url.path.split("/")[1]
        if word.isdigit():
            self.answer(int(word), f"you asked for {self.path}\n".encode())
        elif word == "moved":
            self.answer(302, Location="/200")
        elif word == "redirect":
            query = dict(urllib.parse.parse_qsl(url.query))
            self.answer(int(query["status"]), b"it has moved\n", Location=query["to"])
        elif word == "slow-circle":
            time.sleep(0.2)
            self.answer(302, Location="/slow-circle")
        elif word == "circle":
            self.answer(302, Location="/circle")
        elif word == "silent":
            threading.Event().wait()
        elif word == "drip":
            self.answer(200, **{"Content-Length": 10**6})
            while True:
                self.wfile.write(b".")
                time.sleep(0.02)
        elif word == "cut":
            self.answer(200, b"half", **{"Content-Length": 100})
        elif word == "garbage":
            self.wfile.write(b"\x00\x01 this is no HTTP\n")

    do_GET = do_HEAD = do_POST = do_PUT = do_DELETE = respond


serving.serve(Handler, tls="tls" in sys.argv)
