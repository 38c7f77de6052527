# The database and the proxies that tests/operations starts.
dpkg -s postgresql pgbouncer nginx-light >/dev/null 2>&1 || apt-get install -y --no-install-recommends postgresql pgbouncer nginx-light
# What freezes the server.
dpkg -s binutils >/dev/null 2>&1 || apt-get install -y --no-install-recommends binutils
python -m pip install --quiet pyinstaller
