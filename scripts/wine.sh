# shellcheck shell=bash
# Sourced after common.sh.

# Debian's Wine has no preloader, so Linux now and then puts its heap at 0x7ffe0000, where Windows has a fixed page.
# Wine then exits with 1 before the program starts.
keep_wine_from_random_addresses() {
  setarch --addr-no-randomize true 2>/dev/null || return 0
  printf '#!/bin/sh\nexec setarch --addr-no-randomize %s "$@"\n' "$(command -v wine)" |
    install -D /dev/stdin "$WINEPREFIX/bin/wine"
  PATH=$WINEPREFIX/bin:$PATH
}

# Makes a private Wine prefix, which lasts until the script ends. Wine's background processes keep the output of the
# command that starts them open, so that must not be a pipe.
start_wine() {
  WINEPREFIX=$(mktemp -d)
  export WINEPREFIX WINEDEBUG=-all WINEDLLOVERRIDES="mscoree,mshtml=;winemenubuilder.exe=d;winedbg.exe=d" LC_ALL=C.UTF-8
  trap 'wineserver -k || true; wineserver -w; rm -rf "$WINEPREFIX"' EXIT
  keep_wine_from_random_addresses
  {
    wine wineboot --init
    wine winecfg -v win10
    wineserver -w
    wineserver -p
    wine wineboot
  } </dev/null >/dev/null 2>&1
}

# Installs and removes the service in the prefix, unwinds the dump of a program that crashes there, and reads files that
# have awkward names and encodings.
e2e_tests_under_wine() {
  ETWLENS_BINARY=$PWD/build/windows/etwlens.exe ETWLENS_LAUNCHER=wine ETWLENS_INSTALL_SERVICE=1 PYTHONPATH=tests/e2e \
    python3 -m unittest --verbose test_windows_service test_wine_dump test_windows_text
}

# Starts the Windows program with its demo, and asks it for its page and its traces.
serve_under_wine() {
  local port token=a-token-for-this-test-alone-0123456789 log=$WINEPREFIX/serve.log
  port=$(python3 -c 'import socket; print(socket.create_server(("127.0.0.1", 0)).getsockname()[1])')
  ETWLENS_TOKEN=$token wine build/windows/etwlens.exe serve --demo --port "$port" --data-dir 'C:\etwlens-data' \
    </dev/null >"$log" 2>&1 &

  local get=(curl --silent --fail --noproxy '*' --max-time 30 --header "Authorization: Bearer $token")
  local url=http://127.0.0.1:$port
  if "${get[@]}" --retry 60 --retry-delay 1 --retry-all-errors "$url/healthz" >/dev/null &&
    [[ $("${get[@]}" "$url/") == *app.js* && $("${get[@]}" "$url/api/v1/traces") == *'"events"'* ]]; then
    echo "etwlens.exe serves its page and its demo under Wine."
  else
    echo "etwlens.exe did not serve its page and its demo under Wine. It printed:" >&2
    cat "$log" >&2
    return 1
  fi
}
