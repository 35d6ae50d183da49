"""Which proxy a request goes through, by the variables that curl, git and pip read too.

`HTTPS_PROXY` serves https URLs and `HTTP_PROXY` plain ones. `NO_PROXY` lists the hosts, domains and
networks that are reached directly. Loopback always is: a proxy's own loopback is another machine.
"""

import os
from base64 import b64encode
from contextlib import suppress
from ipaddress import ip_address, ip_network
from typing import NamedTuple
from urllib.parse import SplitResult, unquote_to_bytes, urlsplit

from dent8.net import is_loopback


class Proxy(NamedTuple):
    host: str
    port: int
    headers: dict[str, str]  # its credentials, which are for the proxy alone


def proxy_for(url: SplitResult) -> Proxy | None:
    """None for a direct connection. A setting that cannot be followed raises `ValueError`."""
    variable = f"{url.scheme.upper()}_PROXY"
    is_set = any(name.upper() == variable for name in os.environ)
    if not is_set or is_loopback(url.hostname or ""):
        return None
    from urllib.request import getproxies, proxy_bypass  # slow to import

    settings = getproxies()
    if url.scheme not in settings or proxy_bypass(url.netloc):
        return None
    if _is_in_a_network(url.hostname or "", settings.get("no", "")):
        return None
    return _parsed(settings[url.scheme].strip(), variable)


def _is_in_a_network(host: str, listed: str) -> bool:
    """urllib compares names only, and would not see 10.1.2.3 in 10.0.0.0/8."""
    for entry in listed.split(","):
        with suppress(ValueError):
            if ip_address(host) in ip_network(entry.strip(), strict=False):
                return True
    return False


def _parsed(setting: str, variable: str) -> Proxy:
    # The setting is not quoted: it may hold a password.
    unusable = ValueError(f"{variable} is not like http://proxy.example.com:3128")
    if "://" not in setting:
        setting = f"http://{setting}"
    try:
        parts = urlsplit(setting)
        port = parts.port or 80
    except ValueError:
        raise unusable from None
    if parts.scheme != "http" or not parts.hostname or " " in parts.hostname:
        raise unusable
    headers = {}
    if parts.username:
        credentials = unquote_to_bytes(f"{parts.username}:{parts.password or ''}")
        headers["Proxy-Authorization"] = f"Basic {b64encode(credentials).decode()}"
    return Proxy(parts.hostname, port, headers)
