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

# Runs a command as root, with the project's variables and no others.
as_root() {
    if ((EUID == 0)); then
        "$@"
        return
    fi
    command -v sudo >/dev/null || die "$1 must run as root, and sudo is not installed"
    local name settings=()
    for name in PYTHONDONTWRITEBYTECODE "${!CALLMAP@}"; do
        settings+=("$name=${!name}")
    done
    sudo env "${settings[@]}" "$@"
}
