# The database and the proxies that tests/operations starts.
dpkg -s postgresql pgbouncer nginx-light >/dev/null 2>&1 || apt-get install -y --no-install-recommends postgresql pgbouncer nginx-light
