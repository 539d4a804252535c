"""Stands in for systemd's notification socket, and prints each message as a line.

Usage: notify.py PATH | @NAME
"""

import re
import socket
import sys

listener = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
listener.bind(re.sub("^@", "\0", sys.argv[1]))
print("listening", flush=True)
while True:
    print(listener.recv(4096).decode().replace("\n", " "), flush=True)
