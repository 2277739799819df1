import traceback

import pytest

from koog import ConfigError, default_host
from koog.errors import StoreError
from koog_postgres import PostgresStore
from koog_postgres._url import parse
from support.programs import free_port

PASSWORD = "hunter2"


def shown(error):
    return "".join(traceback.format_exception(error))


@pytest.mark.parametrize("scheme", ["postgresql", "postgres", "PostgreSQL"])
def test_either_scheme_opens_without_connecting(scheme):
    store = default_host().open_store(f"{scheme}://me:{PASSWORD}@127.0.0.1:1/agents\n")
    assert repr(store) == "<PostgresStore 127.0.0.1:1/agents>"


def test_our_options_are_taken_out_and_the_rest_go_to_libpq():
    url = "postgresql://me:a%40b+c?#@h1:1,h2:2/db?Lease=1.5&sslmode=require&pool_size=2&connect_timeout=3"
    settings = parse(url)
    assert (settings.lease, settings.pool_size, settings.timeout) == (1.5, 2, 30)
    wanted = {"password": "a@b+c?#", "host": "h1,h2", "sslmode": "require", "connect_timeout": "3"}
    assert wanted.items() <= settings.parameters.items()
    assert "a@b" not in repr(settings)
    assert parse(url, lease=7).lease == 7
    assert (
        parse("postgresql:///db?host=/run/postgresql&user=me@corp").parameters["user"] == "me@corp"
    )
    assert parse("postgresql://").lease <= 30


@pytest.mark.parametrize(
    "form",
    [
        "postgresql://me:x@{}@127.0.0.1/db",
        "postgresql://me:{}/x@127.0.0.1/db",
        "postgresql://me:1/{}@127.0.0.1/db",
        "postgresql://me:{}%zz@127.0.0.1/db",
        "postgresql://me:{}\0@127.0.0.1/db",
        "postgresql://me:{}@[::1/db",
        "postgresql://me:{}@127.0.0.1/db?leese=1",
        "postgresql:me:{}@127.0.0.1",
    ],
)
def test_a_malformed_url_is_refused_without_its_password(form):
    with pytest.raises(ConfigError, match="percent-encode") as caught:
        PostgresStore(form.format(PASSWORD))
    assert PASSWORD not in shown(caught.value)


@pytest.mark.parametrize("option", ["lease=0", "lease=nan", "lease=", "timeout=x", "pool_size=0"])
def test_a_bad_number_is_named(option):
    with pytest.raises(ConfigError, match=f"{option.partition('=')[0]} is a number"):
        PostgresStore(f"postgresql://127.0.0.1/db?{option}")


async def test_a_server_that_never_answered_is_reported_without_the_password():
    store = PostgresStore(f"postgresql://me:{PASSWORD}@127.0.0.1:{free_port()}/db?timeout=3600")
    with pytest.raises(StoreError, match="server is running") as caught:
        await store.claim("s")
    assert PASSWORD not in shown(caught.value)
