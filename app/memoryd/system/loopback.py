"""Whether a host is this machine."""

import ipaddress


def is_loopback(host: str) -> bool:
    """`host` is a name or an address, with or without IPv6 brackets. Names are not looked up."""
    try:
        return ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host == "localhost"
