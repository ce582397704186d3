"""Encrypt the secrets that have to be read back. The key comes from the home's secret key, not from the database."""

import base64
import json

from cryptography.fernet import Fernet, InvalidToken
from django.utils.crypto import salted_hmac

from agent.values import Json


def encrypt(value: Json) -> str:
    return _cipher().encrypt(json.dumps(value).encode()).decode()


def decrypt(text: str) -> Json:
    """None if there is no text, or if the secret key has changed since."""
    try:
        return json.loads(_cipher().decrypt(text))
    except InvalidToken:
        return None


def _cipher() -> Fernet:
    return Fernet(base64.urlsafe_b64encode(salted_hmac("cuga.encryption", "key", algorithm="sha256").digest()))
