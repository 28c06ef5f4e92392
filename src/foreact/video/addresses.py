"""Keeps the secrets in a camera's address out of everything that foreact shows or writes."""

import re

_ADDRESS = re.compile(r"[a-z][a-z0-9+.-]+://|(?:rtsp|rtmp|http)s?:|[^/\\:]{2,}:.*@", re.IGNORECASE)
_QUOTED = re.compile(r"""[a-z][a-z0-9+.-]+://\S*[^\s'".,\]]""", re.IGNORECASE)
_PARTS = re.compile(r"([a-z][a-z0-9+.-]*://)?([^/?#]*)(.*)", re.IGNORECASE | re.DOTALL)
_HOST = re.compile(r"(?:[\w.-]+|\[[0-9a-f:.]+\])(?::\d{1,5})?", re.IGNORECASE)


def is_address(text: str) -> bool:
    """Whether `text` is a URL, or a mistyped one."""
    return bool(_ADDRESS.match(text))


def masked(message: str) -> str:
    """`message`, with each URL in it cut down to its public name."""
    return _QUOTED.sub(lambda found: public_name(found[0]), message)


def public_name(address: str) -> str:
    """The scheme and the host alone. Many cameras put their token in the path, so that goes too."""
    scheme, authority, rest = _PARTS.findall(address)[0]
    host = authority.rpartition("@")[2]
    # With an @ further on, what looks like the host may be the start of a password.
    if "@" in rest or not _HOST.fullmatch(host):
        return f"{scheme}***"
    return f"{scheme}{host}{'/***' if rest.strip('/') else ''}"
