"""Opening the station to the local network: its token, its addresses and their QR codes."""

import io
import ipaddress
import os
import re
import secrets
import socket
from pathlib import Path

import psutil
import qrcode
from qrcode.image.svg import SvgPathFillImage

from pomograde.core.errors import PomogradeError
from pomograde.station.guard import Access

TOKEN_FILE = ".station-token"
_VIRTUAL = ("br-", "docker", "tun", "utun", "vbox", "veth", "virbr", "vmnet")


def access_for(host: str, address: str, port: int, data: Path) -> Access:
    """The rules for a station that was asked to listen on `host`, and does so at `address`."""
    if ipaddress.ip_address(address).is_loopback:
        return Access(None, frozenset({host.lower()}), address, port)
    own = socket.gethostname().lower()
    names = frozenset({host.lower(), own, f"{own.partition('.')[0]}.local"})
    return Access(_token(data / TOKEN_FILE), names, address, port)


def local_link(access: Access) -> str:
    """The link for a browser on this computer."""
    address = ipaddress.ip_address(access.host)
    loopback = "127.0.0.1" if address.version == 4 else "::1"
    return _link(loopback if address.is_unspecified else access.host, access)


def phone_links(access: Access) -> list[str]:
    """The links for other devices, the likeliest first; none if they cannot connect."""
    if access.token is None:
        return []
    listening = ipaddress.ip_address(access.host)
    if not listening.is_unspecified:
        return [_link(access.host, access)]
    family = socket.AF_INET if listening.version == 4 else socket.AF_INET6
    found = [
        (name.lower().startswith(_VIRTUAL), not entry.address.startswith("192.168."), entry.address)
        for name, entries in psutil.net_if_addrs().items()
        for entry in entries
        if entry.family == family
    ]
    addresses = [ipaddress.ip_address(address) for *_, address in sorted(found)]
    return [_link(str(a), access) for a in addresses if not (a.is_loopback or a.is_link_local)]


def qr_svg(link: str) -> str:
    """The link as a QR code in SVG."""
    return str(qrcode.make(link, image_factory=SvgPathFillImage).to_string(encoding="unicode"))


def qr_text(link: str) -> str:
    """The link as a QR code in block characters, light for dark as a terminal mostly is."""
    code, text = qrcode.QRCode(border=2), io.StringIO()
    code.add_data(link)
    code.print_ascii(text, invert=True)
    return text.getvalue()


def _link(address: str, access: Access) -> str:
    host = f"[{address}]" if ":" in address else address
    return f"http://{host}:{access.port}/" + (f"?token={access.token}" if access.token else "")


def _token(path: Path) -> str:
    """The same from day to day, so that phones stay connected. Only its owner can read it."""
    try:
        if not path.exists():
            with os.fdopen(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "w") as file:
                file.write(secrets.token_urlsafe(24))
        token = path.read_text("ascii", "replace").strip()
    except OSError as error:
        raise PomogradeError(f"cannot use {path}: {error.strerror}") from error
    if not re.fullmatch(r"[\w-]{20,}", token, re.ASCII):
        raise PomogradeError(f"{path} holds no token. Delete it, and a new one is made")
    return token
