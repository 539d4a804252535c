"""Keeps connections to the test's own daemon open and silent, until the file ./enough appears.

Usage: crowd.py PORT COUNT REQUEST. It sends REQUEST on each, reads nothing, and prints "ready".
"""

import os
import socket
import sys
import time

port, count, request = int(sys.argv[1]), int(sys.argv[2]), sys.argv[3]
connections = []
for _ in range(count):
    connection = socket.socket()
    connection.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
    connection.connect(("127.0.0.1", port))
    connection.sendall(request.replace("|", "\r\n").encode())
    connections.append(connection)
print("ready", flush=True)

deadline = time.monotonic() + 120
while not os.path.exists("enough") and time.monotonic() < deadline:
    time.sleep(0.02)
