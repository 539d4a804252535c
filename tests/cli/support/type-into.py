"""Types into a real shell on a terminal, and prints the words of the line that results.

Usage: type-into.py SET-UP KEYS SHELL...
The keys follow "rota ". The line is then run with a function in place of rota.
"""

import os
import pty
import sys

set_up, keys, *shell = sys.argv[1:]
child, terminal = pty.fork()
if child == 0:
    os.execvpe(shell[0], shell, os.environ | {"TERM": "xterm", "INPUTRC": "/dev/null"})


def send(text, until):
    os.write(terminal, text.encode())
    screen = b""
    while until not in screen:
        screen += os.read(terminal, 4096)


# The prompt shows once the line editor has the terminal.
send(f"{set_up}; words() {{ shift; printf '<%s>' \"$@\" >words; }}; PS1=ready$((6 * 7))\n",
     b"ready42")
send(f"rota {keys}\x01words \x05; echo done$((6 * 7))\n", b"done42")
os.close(terminal)
os.waitpid(child, 0)
with open("words", encoding="utf-8") as words:
    print(words.read())
