"""What the test servers share: a port on loopback, TLS, and a record of what they were sent."""

import json
import os
import socketserver
import ssl


def tls_context():
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain("cert.pem", "key.pem")
    return context


def publish(name, text):
    with open(name + ".new", "w") as file:
        file.write(text)
    os.rename(name + ".new", name)


def record(**fields):
    publish("received.json", json.dumps(fields))


def serve(handler, tls):
    server = socketserver.ThreadingTCPServer(("127.0.0.1", 0), handler)
    server.daemon_threads = True
    if tls:
        server.socket = tls_context().wrap_socket(server.socket, server_side=True)
    publish("port", str(server.server_address[1]))
    server.serve_forever()
