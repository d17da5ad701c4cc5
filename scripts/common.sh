# shellcheck shell=bash
# Sourced by the scripts, which then run in the project's root.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
export PYTHONDONTWRITEBYTECODE=1
export ETWLENS_CACHE=${ETWLENS_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/etwlens}

step() {
  printf '\n== %s (%d:%02d)\n' "$1" $((SECONDS / 60)) $((SECONDS % 60))
}

# configure PRESET
configure() {
  cmake --preset "$1" | sed -un 's/^-- \(Building.*\)/\1/p'
}

# build PRESET TARGET...
build() {
  configure "$1"
  cmake --build "build/$1" --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}" --target "${@:2}"
}

# unit_tests PRESET
unit_tests() {
  build "$1" unit_tests
  # Verbose, so that a test that lacks its reference data is seen to skip.
  ctest --test-dir "build/$1" --verbose --no-tests=error --timeout 900 --parallel "$(nproc)" |
    grep -vE '^(UpdateCTest|Test project|Constructing|Done|Updating|Added|Checking|test [0-9]|$)|: (Test command|Working Directory|Test timeout|\[doctest\] (doctest|run))'
}

# e2e_tests BINARY
e2e_tests() {
  ETWLENS_BINARY=$(realpath "$1") python3 -m unittest discover --start-directory tests/e2e --pattern '*test*.py'
}

install_web_tools() {
  [[ web/node_modules/.package-lock.json -nt web/package-lock.json ]] || npm --prefix web ci --no-audit --no-fund
}
