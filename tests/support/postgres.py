"""A real PostgreSQL on loopback, in a temporary folder.

@pytest.fixture(scope="module")
def postgres():
    with PostgresServer() as server:
        yield server

url = postgres.database(lease=1)    # a new, empty database
"""

import contextlib
import itertools
import os
import shutil
import signal
import subprocess
import tempfile
import time
from pathlib import Path
from urllib.parse import urlencode

import psycopg

from support.programs import free_port, need

# Round robin sends each statement to another backend. The reset drops whatever a transaction left
# on its backend, so that nothing works by luck.
_PGBOUNCER = """
[databases]
* = host=127.0.0.1 port={server}
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = {port}
unix_socket_dir =
auth_type = scram-sha-256
auth_file = users
pool_mode = transaction
default_pool_size = 3
server_round_robin = 1
server_reset_query_always = 1
server_login_retry = 0.1
"""


class PostgresServer:
    """Keyword arguments are server settings, such as `max_connections=20`.

    `fsync` is off, which only a power cut would show. Turn it on to measure anything.
    """

    password = "pw-4f9c2e71"

    def __init__(self, **settings):
        self._programs = {name: need(name) for name in ("initdb", "postgres")}
        self._settings = {"shared_buffers": "32MB", "fsync": "off", **settings}
        self._names = (f"db{number}" for number in itertools.count(1))
        self._process = None
        self.port = free_port()

    def __enter__(self):
        self.folder = Path(tempfile.mkdtemp(prefix="koog-postgres-"))
        try:
            self._initialise()
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self.stop(crash=True)
        shutil.rmtree(self.folder)

    def url(self, database="postgres", **options):
        query = f"?{urlencode(options)}" if options else ""
        return f"postgresql://koog:{self.password}@127.0.0.1:{self.port}/{database}{query}"

    def database(self, **options):
        """Create an empty database, and return its URL with `options` as the query."""
        name = next(self._names)
        self.sql(self.url(), f"CREATE DATABASE {name}")
        return self.url(name, **options)

    def emptied(self):
        """Empty the default database and return its URL, which is quicker than making one."""
        self.sql(self.url(), "DROP SCHEMA public CASCADE; CREATE SCHEMA public")
        return self.url()

    def sql(self, url, query, values=None):
        """Run SQL in the database of `url`, and return any rows."""
        with psycopg.connect(url.partition("?")[0], autocommit=True) as connection:
            cursor = connection.execute(query, values)
            return cursor.fetchall() if cursor.description else None

    def start(self):
        settings = {
            "listen_addresses": "127.0.0.1",
            "port": self.port,
            "unix_socket_directories": "",
            **self._settings,
        }
        options = [f"--{name}={value}" for name, value in settings.items()]
        self._process = self._spawn("postgres", "-D", "data", *options)
        self._wait_for(self._process, self.url())

    def stop(self, *, crash=False):
        """With `crash`, nothing is flushed, and the next start recovers from the log."""
        if self._process:
            self._process.send_signal(signal.SIGQUIT if crash else signal.SIGINT)
            self._process.wait(120)
            self._process = None

    def restart(self, *, crash=False):
        self.stop(crash=crash)
        self.start()

    @contextlib.contextmanager
    def pgbouncer(self):
        """Run a PgBouncer in transaction mode. Yields what turns a URL into one through it."""
        self._programs["pgbouncer"] = need("pgbouncer")
        port = free_port()
        (self.folder / "users").write_text(f'"koog" "{self.password}"\n')
        (self.folder / "pgbouncer.ini").write_text(_PGBOUNCER.format(server=self.port, port=port))

        def through(url):
            return url.replace(f":{self.port}/", f":{port}/")

        process = self._spawn("pgbouncer", "pgbouncer.ini")
        try:
            self._wait_for(process, through(self.url()))
            yield through
        finally:
            process.kill()
            process.wait()

    def _wait_for(self, process, url):
        deadline = time.monotonic() + 120
        while True:
            try:
                self.sql(url, "SELECT 1")
                return
            except psycopg.OperationalError:
                if process.poll() is not None or time.monotonic() > deadline:
                    raise RuntimeError((self.folder / "log").read_text()) from None
                time.sleep(0.05)

    def _initialise(self):
        (self.folder / "password").write_text(self.password)
        if os.geteuid() == 0:
            for path in (self.folder, self.folder / "password"):
                shutil.chown(path, "nobody")
        options = "-D data -U koog --pwfile password -A scram-sha-256 -E UTF8 --no-locale --no-sync"
        if self._spawn("initdb", *options.split()).wait():
            raise RuntimeError((self.folder / "log").read_text())

    def _spawn(self, program, *arguments):
        with (self.folder / "log").open("a") as log:
            return subprocess.Popen(
                [self._programs[program], *arguments],
                cwd=self.folder,
                user="nobody" if os.geteuid() == 0 else None,  # PostgreSQL does not run as root
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )
