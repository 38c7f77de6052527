# The database and the proxy that tests/operations starts.
dpkg -s postgresql nginx-light >/dev/null 2>&1 || apt-get install -y --no-install-recommends postgresql nginx-light
