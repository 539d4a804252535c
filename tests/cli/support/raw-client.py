"""Opens COUNT connections to ./state/control.sock, and sends REQUEST on each.

    raw-client.py read|stall COUNT REQUEST

A REQUEST of - is read from standard input.
`read` prints the answers. `stall` makes ./stalled, and reads nothing until ./unstall exists.
"""

import os
import socket
import sys
import time

manner, count, request = sys.argv[1], int(sys.argv[2]), sys.argv[3]
if request == "-":
    request = sys.stdin.read()
clients = [socket.socket(socket.AF_UNIX) for _ in range(count)]
for client in clients:
    client.connect("state/control.sock")
    if client.recv(1, socket.MSG_PEEK) == b">":
        client.sendall(request.encode())

if manner == "stall":
    open("stalled", "w").close()
    while not os.path.exists("unstall"):
        time.sleep(0.05)
for client in clients:
    try:
        while data := client.recv(65536):
            sys.stdout.buffer.write(data)
    except ConnectionResetError:
        pass
