# tests/dashboard drives Debian's Chromium and Firefox, so Playwright needs no browser of its own.
apt-get install -y -qq --no-install-recommends chromium firefox-esr nginx-light
