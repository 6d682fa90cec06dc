"""Send one alert to a webhook, signed as Standard Webhooks lays down."""

import asyncio
import base64
import secrets
from datetime import UTC, datetime

import httpx
from standardwebhooks import Webhook

from evenlink.errors import InvalidInput
from evenlink_app.settings import Settings

TIMEOUT_SECONDS = 15
"""How long a receiver has to answer."""
DELIVERED = "delivered"
_PORTS = {"http": 80, "https": 443}


def new_secret() -> str:
    return f"whsec_{base64.b64encode(secrets.token_bytes(32)).decode()}"


def allowed_url(settings: Settings, text: str) -> httpx.URL:
    """Refuses a host that is not allowed. httpx parses the URL, so that is the host it calls."""
    try:
        url = httpx.URL(text)
    except (httpx.InvalidURL, ValueError):
        url = httpx.URL()
    if url.scheme not in _PORTS or not url.raw_host or url.userinfo or (url.port or 0) >= 2**16:
        raise InvalidInput("`webhook` must be an http or https URL, without a password", "webhook")
    host = url.raw_host.decode()
    host = f"[{host}]" if ":" in host else host
    allowed = settings.webhook_hosts.lower().replace(",", " ").split()
    if host not in allowed and f"{host}:{url.port or _PORTS[url.scheme]}" not in allowed:
        raise InvalidInput(
            "the webhook's host is not allowed: ask the operator to add it to "
            "EVENLINK_WEBHOOK_HOSTS, for the API and the workers",
            "webhook",
        )
    return url


async def send(url: httpx.URL, secret: str, id: str, body: bytes) -> str:
    """Gives `DELIVERED`, or else what went wrong. It raises nothing, and reads no answer's body.

    Only an error's type is told, since its text can hold a proxy's password.
    """
    now = datetime.now(UTC)
    headers = {
        "content-type": "application/json",
        "webhook-id": id,
        "webhook-timestamp": str(int(now.timestamp())),
        "webhook-signature": Webhook(secret).sign(id, now, body.decode()),
    }
    try:
        client = httpx.AsyncClient(timeout=None, follow_redirects=False)
    except Exception as error:
        return f"not sent: {type(error).__name__} from the worker's proxy or certificate variables"
    request = client.stream("POST", url, content=body, headers=headers)
    try:
        async with asyncio.timeout(TIMEOUT_SECONDS), client, request as response:
            return DELIVERED if response.is_success else f"answered {response.status_code}"
    except Exception as error:
        # httpx lets some errors through unwrapped, such as those of TLS after the handshake.
        return f"no answer: {type(error).__name__}"
