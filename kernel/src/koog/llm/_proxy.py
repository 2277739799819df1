"""Which proxy the environment names for an address."""

import re
from ipaddress import ip_address, ip_network
from urllib.parse import urlsplit

from koog.errors import ConfigError

_LOOPBACK = r"(.+\.)?localhost|127(\.\d+){3}|::1"


def proxy_for(url: str) -> str | None:
    """Return the proxy that `https_proxy`, `all_proxy` and their kin name for `url`, if any.

    `no_proxy` may list hosts, domains and ranges such as `10.0.0.0/8`. Loopback is always direct,
    because a proxy's loopback is not ours.
    """
    import urllib.request  # slow to import, and a program that sends nothing never needs it

    address = urlsplit(url)
    host = address.hostname or ""
    if re.fullmatch(_LOOPBACK, host):
        return None
    proxies = urllib.request.getproxies()
    setting = address.scheme if address.scheme in proxies else "all"
    proxy = proxies.get(setting)
    if not proxy:
        return None
    host_and_port = address.netloc.rpartition("@")[2]
    if urllib.request.proxy_bypass(host_and_port) or _in_a_range(host, proxies.get("no", "")):
        return None
    if "://" not in proxy:
        proxy = f"http://{proxy}"
    _check_scheme(proxy.partition("://")[0].lower(), f"{setting}_proxy")
    return proxy


def _in_a_range(host: str, no_proxy: str) -> bool:
    for entry in no_proxy.split(","):
        try:
            if ip_address(host) in ip_network(entry.strip(" []"), strict=False):
                return True
        except ValueError:  # one of the two is a name, and `proxy_bypass` has judged those
            continue
    return False


def _check_scheme(scheme: str, variable: str) -> None:
    """The proxy's URL is not repeated, because it may hold a password."""
    from importlib.util import find_spec

    if scheme not in ("http", "https", "socks5", "socks5h"):
        raise ConfigError(f"{variable} must start with http://, https://, socks5:// or socks5h://.")
    if scheme.startswith("socks") and find_spec("socksio") is None:
        raise ConfigError(f"{variable} names a SOCKS proxy. Run: pip install 'httpx[socks]'")
