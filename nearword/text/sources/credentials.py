"""Telling private keys and credential files from documents that only mention them."""

import os
import re
from pathlib import Path

from nearword.errors import InputError
from nearword.text.sources.files import open_binary

SMALL_FILE_BYTES = 2**18  # a larger file is a collection, which one quoted key must not shut out

_NAME = re.compile(
    r"""(?ix)
    (?: id_(?:rsa|dsa|ecdsa|ed25519) [\w-]*
      | .*\.(?:pem|key|p8|p12|pfx|ppk|jks|keystore|keytab|kdbx|env|tfstate|tfvars)
      | \.env\..* | (?:.*\.)?env\.(?:local|dev|development|test|staging|prod|production)
      | [._]?(?:netrc|pgpass|htpasswd|npmrc|pypirc|git-credentials|kubeconfig)
      | \.?(?:credentials|secrets|passwords)(?:\.txt|\.csv)?
      | (?:.*[._-])?(?:credentials?|secrets?)(?:\.\w+)?\.(?:json|ya?ml|toml|ini|cfg|conf|properties)
      | (?:client_secret.*|token)\.json | .*_(?:accesskeys|credentials)\.csv
    ) (?:\.(?:bak|backup|old|orig|gz|bz2|xz)|~)*"""
)
# Each asks for the secret itself, as manuals show the same headers around a placeholder.
_CONTENTS = [
    re.compile(pattern)
    for pattern in (
        rb"BEGIN [A-Z0-9 ]{0,20}PRIVATE KEY(?: BLOCK)? ?-{4}"
        rb"(?s:(?!END ).){0,300}?[A-Za-z0-9+/]{60}",
        rb"Private-Lines: \d+\s+[A-Za-z0-9+/]{40}",  # PuTTY
        rb"AGE-SECRET-KEY-1[A-Z0-9]{58}",
        rb"aws_secret_access_key *= *(?!\S{0,40}EXAMPLE)[A-Za-z0-9+/]{40}",
        rb"LS0tLS1CRUdJTi(?:BQUklWQVRF|BSU0EgUFJJVkFURS|BFQyBQUklWQVRF)[A-Za-z0-9+/]{60}",  # base64
    )
]
_JSON_KINDS = re.compile(rb'"type"\s*:\s*"(?:service_account|authorized_user)"|"client_?[iI]d"\s*:')
_JSON_SECRET = re.compile(rb'"(?:private_key|refresh_token|client_?[sS]ecret)"\s*:\s*"[^"]')


def has_credential_name(name: str) -> bool:
    """Whether files of this name hold keys or passwords."""
    return bool(_NAME.fullmatch(name))


def is_credential_file(path: str) -> bool:
    """Whether a path leads to a regular file that has such a name, or such contents."""
    is_regular = not path.startswith(("-", "/dev/")) and os.path.isfile(path)  # noqa: PTH113
    return is_regular and (has_credential_name(Path(path).name) or holds_credentials(path))


def holds_credentials(path: str) -> bool:
    """Whether this is a small file with a private key or a cloud account's secret in it."""
    try:
        with open_binary(path) as stream:
            content = stream.read(SMALL_FILE_BYTES + 1)
    except InputError:
        return False  # reading it will report why
    if len(content) > SMALL_FILE_BYTES:
        return False
    content = content.replace(b"\0", b"")  # which makes ASCII of UTF-16
    if path.endswith(".json") and _JSON_KINDS.search(content) and _JSON_SECRET.search(content):
        return True
    return any(pattern.search(content) for pattern in _CONTENTS)
