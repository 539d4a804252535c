#!/bin/sh
# Runs one file of the page's tests, or says what is missing for that.

skip() {
    echo "1..0 # SKIP $1"
    exit 0
}

command -v node >/dev/null || skip "Node.js is not installed"
CHROMIUM=$(command -v chromium) || skip "chromium is not on PATH"
[ -d "$(dirname "$0")/node_modules/playwright-core" ] || skip "run npm ci in tests/browser"
FIREFOX=$(command -v firefox-esr)
NGINX=$(command -v nginx)
export CHROMIUM FIREFOX NGINX
exec node --test-reporter=tap "$1"
