"""OAuth's authorization code with PKCE. A hosted MCP server says itself where to sign in, and lets us register."""

import secrets
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, replace
from fnmatch import fnmatchcase
from typing import TypeVar

import httpx2
from mcp.client.auth import utils
from mcp.client.auth.oauth2 import PKCEParameters
from mcp.shared.auth import OAuthClientInformationFull, OAuthMetadata, ProtectedResourceMetadata
from mcp.shared.auth_utils import check_resource_allowed, resource_url_from_server_url
from pydantic import BaseModel

from agent.config import config
from agent.errors import Refused
from agent.tools.connections.credentials import Client, Grant, client_of, request_token, trust_for
from agent.tools.connections.secrets import Secrets
from agent.tools.entries.keys import Auth, Entry
from agent.tools.tool import ToolError
from agent.values import Json, preview

Document = TypeVar("Document", bound=BaseModel)
GRANT_TYPES = ["authorization_code", "refresh_token"]


@dataclass(frozen=True)
class Provider:
    authorize_url: str
    scope: str
    client: Client
    issuer: str = ""  # of one that was discovered


def begin(entry: Entry, redirect_uri: str) -> tuple[str, dict[str, Json]]:
    """Where to send the user, and what to keep until they are back."""
    provider, pkce, state = _provider(entry, redirect_uri), PKCEParameters.generate(), secrets.token_urlsafe(32)
    query = {"response_type": "code", "client_id": provider.client.id, "redirect_uri": redirect_uri, "state": state}
    query |= {"code_challenge": pkce.code_challenge, "code_challenge_method": "S256"}
    query |= {
        name: value for name, value in [("scope", provider.scope), ("resource", provider.client.resource)] if value
    }
    kept = {"state": state, "verifier": pkce.code_verifier, "redirect_uri": redirect_uri, "issuer": provider.issuer}
    return str(httpx2.URL(provider.authorize_url).copy_merge_params(query)), kept | {"client": asdict(provider.client)}


def finish(entry: Entry, kept: dict[str, Json], answer: Mapping[str, Json]) -> tuple[Grant, Client | None]:
    """The tokens, and the client if the entry does not give it."""
    if not answer.get("code"):
        raise Refused(f"The provider gave no access ({preview(answer.get('error', 'no reason'), 80)}).")
    if kept["issuer"] and not utils.issuers_match(answer.get("iss", kept["issuer"]), kept["issuer"]):
        raise Refused("The answer came from another provider than the one that was asked.")
    form = {"grant_type": "authorization_code", "code": answer["code"], "code_verifier": kept["verifier"]}
    client, seconds = Client(**kept["client"]), config().limits.tool_seconds
    try:
        grant = request_token(entry, client, form | {"redirect_uri": kept["redirect_uri"]}, seconds)
    except ToolError as error:
        raise Refused(f"The sign-in failed, since {error}.") from None
    return grant, client if kept["issuer"] else None


def _provider(entry: Entry, redirect_uri: str) -> Provider:
    if not (auth := entry.auth) or auth.type != "oauth2":
        raise Refused("This server takes a token or a key, and has no sign-in.")
    try:
        if auth.authorize_url:
            return Provider(Secrets().resolve(auth.authorize_url), auth.scope, client_of(auth, Secrets()))
        with httpx2.Client(verify=trust_for(entry), timeout=config().limits.tool_seconds) as http:
            return _discovered(http, entry, auth, redirect_uri)
    except ToolError as error:
        raise Refused(f"The sign-in cannot start, since {error}.") from None
    except (httpx2.HTTPError, httpx2.InvalidURL, ValueError) as error:
        raise Refused(
            f"The server or its provider gave no usable answer ({type(error).__name__}). Try again."
        ) from None


def _discovered(http: httpx2.Client, entry: Entry, auth: Auth, redirect_uri: str) -> Provider:
    url = str(httpx2.URL(Secrets().resolve_url(entry.url)))

    def first(kind: type[Document], urls: Iterable[str]) -> Document | None:
        replies = (http.get(_safe(each, entry, url)) for each in urls)
        found = (each for each in replies if each.is_success and "json" in each.headers.get("content-type", ""))
        return next((kind.model_validate_json(each.content) for each in found), None)

    ping = {"jsonrpc": "2.0", "id": 1, "method": "ping"}
    with http.stream("POST", url, json=ping, headers={"Accept": "application/json, text/event-stream"}) as challenge:
        hinted = utils.extract_resource_metadata_from_www_auth(challenge)
    about = first(ProtectedResourceMetadata, utils.build_protected_resource_metadata_discovery_urls(hinted, url))
    resource = str(about.resource) if about else resource_url_from_server_url(url)
    if not check_resource_allowed(resource_url_from_server_url(url), resource):
        raise Refused(f"The server asks for a token that is meant for another one, {preview(resource, 200)}.")
    issuer = str(about.authorization_servers[0]) if about else None
    found = first(OAuthMetadata, utils.build_oauth_authorization_server_metadata_discovery_urls(issuer, url))
    if not found or (issuer and not utils.issuers_match(str(found.issuer), issuer)):
        raise Refused("The server does not say where to sign in. An operator can give authorize_url and token_url.")
    challenged = utils.extract_scope_from_www_auth(challenge)
    scope = auth.scope or utils.get_client_metadata_scopes(challenged, about, found, GRANT_TYPES) or ""
    client = replace(client_of(auth, Secrets()), token_url=_safe(found.token_endpoint, entry, url), resource=resource)
    if not client.id:
        if not found.registration_endpoint:
            raise Refused(
                "The provider does not register new clients. An operator can give client_id in the server's entry."
            )
        client = _registered(http, _safe(found.registration_endpoint, entry, url), client, redirect_uri, scope)
    return Provider(_safe(found.authorization_endpoint, entry, url), scope, client, str(found.issuer))


def _registered(http: httpx2.Client, url: str, client: Client, redirect_uri: str, scope: str) -> Client:
    wanted = {"client_name": "cuga-flows", "redirect_uris": [redirect_uri], "grant_types": GRANT_TYPES}
    wanted |= {"response_types": ["code"], "token_endpoint_auth_method": "none"} | ({"scope": scope} if scope else {})
    if not (reply := http.post(url, json=wanted)).is_success:
        raise Refused(
            f"The provider refused to register this server ({reply.status_code}). An operator can give client_id."
        )
    given = OAuthClientInformationFull.model_validate_json(reply.content)
    return replace(client, id=given.client_id or "", secret=given.client_secret or "")


def _safe(address: object, entry: Entry, home: str) -> str:
    """A server may name a provider anywhere, but without TLS only on its own host or an allowed one."""
    url = httpx2.URL(str(address))
    allowed = url.host == httpx2.URL(home).host or any(
        fnmatchcase(url.netloc.decode(), each) for each in entry.allowed_hosts
    )
    if url.scheme == "https" or (url.scheme == "http" and allowed):
        return str(url)
    raise Refused(f"The server's sign-in leads to {preview(url.host, 80)} without TLS, which is not in allowed_hosts.")
