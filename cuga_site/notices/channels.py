"""Where a user's notices go: the operator's channels, and addresses of their own that the operator allows."""

import re
from fnmatch import fnmatchcase
from typing import TYPE_CHECKING
from urllib.parse import quote

from django.contrib.auth.models import User

from agent.config import config
from agent.encryption import decrypt, encrypt
from agent.errors import Refused
from agent.tools.connections.secrets import Secrets
from agent.tools.tool import ToolUnavailable
from agent.values import preview
from cuga_site.notices.models import Channel

if TYPE_CHECKING:
    from apprise import NotifyBase

EMAIL = "{email}"
MOST_CHANNELS = 20
# No options, which could name another host or a file, and nothing that two parsers might split in different places.
OWN_ADDRESS = re.compile(r"([a-z0-9]+)://(?:[\w.~%+=:-]+@)?([\w.-]+(?::[\w-]+)?)(?:/[\w.~%+=:@#/-]*)?", re.ASCII)


def add_channel(user: User, name: str = "", url: str = "") -> Channel:
    if bool(name) == bool(url):
        raise Refused("Give either the name of a channel or an address.")
    if user.channels.count() >= MOST_CHANNELS:
        raise Refused(f"You have {MOST_CHANNELS} channels. Remove one first.")
    channel = Channel(owner=user, name=name or _place_of(url), encrypted_url=url and encrypt(url))
    service_of(channel)
    if name and (picked := user.channels.filter(name=name, encrypted_url="").first()):
        return picked
    channel.save()
    return channel


def service_of(channel: Channel) -> "NotifyBase":
    """Asked at each sending too, since the operator may have changed what is allowed."""
    from apprise import Apprise, AppriseAsset  # slow to import

    url = _own_url(channel) if channel.encrypted_url else _operators_url(channel)
    asset = AppriseAsset(
        app_id="cuga-flows",
        app_desc="cuga-flows",
        app_url="",
        image_url_mask="",
        image_url_logo="",
        http_redirects=False,
    )
    if not (service := Apprise.instantiate(url, asset=asset)):
        raise Refused(f"Apprise cannot use the address of {channel}. Its documentation gives each service's form.")
    return service


def _operators_url(channel: Channel) -> str:
    offered = config().notices.channels
    if channel.name not in offered:
        raise Refused(f"There is no channel {preview(channel.name, 80)}. There are: {', '.join(offered) or 'none'}.")
    if EMAIL in offered[channel.name] and not channel.owner.email:
        raise Refused("Your account has no mail address. An operator can add one in the admin.")
    try:
        return Secrets().resolve(offered[channel.name]).replace(EMAIL, quote(channel.owner.email, safe="@"))
    except ToolUnavailable as error:
        raise Refused(f"The channel {channel} cannot be used, since {error}.") from None


def _own_url(channel: Channel) -> str:
    if not (url := decrypt(channel.encrypted_url)):
        raise Refused("The address cannot be read, since the server's secret key has changed. Add it again.")
    scheme, host = _parts(url)
    allowed = [each.lower().partition("://") for each in config().notices.allowed]
    # A colon may only start a port, or a wildcard for subdomains would let any host in.
    is_host = re.fullmatch(r"[^:]+(:\d+)?", host)
    if not any(scheme == own and (hosts == "*" or (is_host and fnmatchcase(host, hosts))) for own, _, hosts in allowed):
        choices = ", ".join(config().notices.allowed) or "none"
        raise Refused(f"Notices may not go to that address. The operator allows these (notices.allowed): {choices}.")
    return url


def _parts(url: str) -> tuple[str, str]:
    if len(url) > 1000 or not (found := OWN_ADDRESS.fullmatch(url)):
        raise Refused("Give an Apprise address such as jsons://example.com/path, with no options after a “?”.")
    return found[1], found[2].lower()


def _place_of(url: str) -> str:
    """Where any host is allowed, a token may stand in the host's place."""
    scheme, host = _parts(url)
    return f"{scheme}://{host[:150]}" if "." in host or host.startswith("localhost") else f"{scheme}://…"
