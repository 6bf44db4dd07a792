# shellcheck shell=bash
# What the project's scripts share. Source it.

set -euo pipefail

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)

# Debian keeps bpftool, nginx and modprobe out of an ordinary user's path.
export PATH=$PATH:/usr/sbin:/sbin
export CALLMAP=${CALLMAP:-$root/build/callmap}
export CALLMAP_TOOLS=${CALLMAP_TOOLS:-${XDG_CACHE_HOME:-$HOME/.cache}/callmap}
# Python runs as root here, and must not leave root's files among the sources.
export PYTHONDONTWRITEBYTECODE=1

say() {
    printf '%s: %s\n' "${0##*/}" "$*" >&2
}

die() {
    say "$@"
    exit 2
}

# Sets $elevate to the words that run a command as root, with the project's variables.
prepare_elevation() {
    elevate=()
    ((EUID != 0)) || return 0
    command -v sudo >/dev/null || die "this needs root, and sudo is not installed"
    local name
    elevate=(sudo env)
    for name in PYTHONDONTWRITEBYTECODE "${!CALLMAP@}"; do
        elevate+=("$name=${!name}")
    done
}

as_root() {
    prepare_elevation
    "${elevate[@]}" "$@"
}
