"""Keeping the clouds' credential chains to what a test gives them."""

import os
import socket
from contextlib import contextmanager

NO_METADATA_SERVICE = {
    "AWS_EC2_METADATA_DISABLED": "true",
    "NO_GCE_CHECK": "true",
    "AZURE_TOKEN_CREDENTIALS": "dev",  # only the developer's own tools, and no managed identity
}
_PREFIXES = "AWS_", "BEDROCK_", "GOOGLE_", "GCLOUD_", "VERTEX_", "AZURE_", "APPENGINE_"
_FILES = "AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE", "BOTO_CONFIG", "CLOUDSDK_CONFIG", "HOME"


@contextmanager
def isolated(monkeypatch, folder):
    for name in list(os.environ):
        if name.startswith(_PREFIXES) or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)
    for name, value in NO_METADATA_SERVICE.items():
        monkeypatch.setenv(name, value)
    for name in _FILES:
        monkeypatch.setenv(name, str(folder / name))
    monkeypatch.setenv("PATH", str(folder))  # so that no real `az` or `gcloud` is run
    strangers = []
    resolve = socket.getaddrinfo

    # requests and urllib3, which the three chains use, resolve every address before they connect.
    def only_loopback(host, *arguments, **options):
        if host not in ("127.0.0.1", b"127.0.0.1"):
            strangers.append(host)
            raise socket.gaierror("tests stay on loopback")
        return resolve(host, *arguments, **options)

    monkeypatch.setattr(socket, "getaddrinfo", only_loopback)
    yield
    assert strangers == []
