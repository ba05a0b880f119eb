"""Parses a store's URL into servers, credentials and options. No error message contains the password."""

import ssl
from collections.abc import Collection
from dataclasses import dataclass, field
from urllib.parse import parse_qsl, unquote, urlsplit

_TLS_SCHEMES = ("rediss", "tls")
_TLS_FILE_OPTIONS = ("ssl_ca", "ssl_cert", "ssl_key")


class StoreUrlError(ValueError):
    def __init__(self, store: str, problem: str) -> None:
        super().__init__(f"the {store} URL {problem}")


@dataclass(frozen=True)
class StoreUrl:
    store: str
    # Hosts and ports; a port is 0 where the URL has none.
    servers: list[tuple[str, int]]
    user: str
    password: str = field(repr=False)
    path: str
    options: dict[str, str]
    tls_scheme: bool

    def get_flag(self, name: str) -> bool:
        if (value := self.options.get(name, "false")) not in ("true", "false"):
            raise StoreUrlError(self.store, f"needs {name} to be true or false")
        return value == "true"

    def create_tls_context(self) -> ssl.SSLContext | None:
        """Returns a context that verifies the server's certificate and host name, or None if the URL has no TLS."""
        ca, cert, key = map(self.options.get, _TLS_FILE_OPTIONS)
        if not (self.get_flag("ssl") or self.tls_scheme or ca or cert or key):
            return None
        if key and not cert:
            raise StoreUrlError(self.store, "has an ssl_key without an ssl_cert")
        try:
            context = ssl.create_default_context(cafile=ca)
            if cert:
                context.load_cert_chain(cert, key, password="")
        except OSError as error:
            files = ", ".join(filter(None, (ca, cert, key)))
            raise StoreUrlError(self.store, f"names a TLS file that cannot be loaded ({files}): {error}") from None
        return context


def parse_url(store: str, url_text: str, schemes: Collection[str], extra_options: Collection[str] = ()) -> StoreUrl:
    """Parses one URL, or a comma-separated list of a cluster's URLs, which share credentials and options."""
    first_url, *fragments = url_text.strip().split(",")
    urls = [first_url]
    for fragment in fragments:
        if "://" in fragment:
            urls.append(fragment.strip())
        else:
            urls[-1] += f",{fragment}"
    try:
        parts = [urlsplit(url) for url in urls]
        servers = [(part.hostname or "", part.port or 0) for part in parts]
    except ValueError:
        raise StoreUrlError(store, "is malformed; percent-encode any of / ? # [ ] in its password") from None
    if any(part.scheme not in schemes for part in parts) or not all(host for host, _ in servers):
        raise StoreUrlError(store, f"must start with {' or '.join(f'{scheme}://' for scheme in schemes)} and a host")
    url_options = {name: value for part in parts for name, value in parse_qsl(part.query, keep_blank_values=True)}
    # A misspelt or empty option must not leave a connection unencrypted.
    allowed_options = ("ssl", *_TLS_FILE_OPTIONS, *extra_options)
    if not url_options.keys() <= set(allowed_options) or not all(url_options.values()):
        raise StoreUrlError(
            store, f"has an unknown or empty option; the valid options are {', '.join(allowed_options)}"
        )
    credentials_part = next((part for part in parts if part.username or part.password), parts[0])
    user, password = unquote(credentials_part.username or ""), unquote(credentials_part.password or "")
    tls_scheme = any(part.scheme in _TLS_SCHEMES for part in parts)
    return StoreUrl(store, servers, user, password, unquote(parts[0].path.lstrip("/")), url_options, tls_scheme)
