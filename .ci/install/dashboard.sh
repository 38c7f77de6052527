# tests/dashboard drives Debian's Chromium, so Playwright needs no browser of its own.
apt-get install -y -qq --no-install-recommends chromium
