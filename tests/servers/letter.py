"""Decodes a mail as a reader's program would. Run by itself, it stands in for sendmail."""

import email
import email.policy
import sys

import serving


def decode(raw):
    message = email.message_from_bytes(raw, policy=email.policy.default)
    assert raw.isascii() and max(map(len, raw.splitlines())) <= 998 and not message.defects
    return {"headers": {k: str(v) for k, v in message.items()}, "body": message.get_content()}


if __name__ == "__main__":
    serving.record(arguments=sys.argv[1:], **decode(sys.stdin.buffer.read()))
