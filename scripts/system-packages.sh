#!/usr/bin/env bash
# Usage: system-packages.sh NEED...    (venv pango fonts browser firefox poppler git node make cc profilers sshd)
#
# Probes each need and installs the missing ones with apt, dnf or brew, if that takes no password.
# Otherwise it prints the line to run.
set -euo pipefail

on_path() { command -v "$1" >/dev/null; }
find_python() { "$(dirname "$0")/find-python.sh"; }

has_library() {
    if [[ $(uname) == Darwin ]]; then
        [[ -e /opt/homebrew/lib/$1.0.dylib || -e /usr/local/lib/$1.0.dylib ]]
    else
        # The action runs this in a pull request's checkout, of which nothing may be run.
        local python
        python=$(dirname "$0")/../.venv/bin/python
        [[ -x $python ]] || python=python3
        "$python" -I -c "import ctypes; ctypes.CDLL('$1.so.0')"
    fi
}

is_present() {
    case $1 in
    venv) "$(find_python)" -I -c 'import ensurepip, venv' ;;
    pango) has_library libpango-1.0 && has_library libpangoft2-1.0 && has_library libharfbuzz-subset ;;
    fonts) fc-list -q 'DejaVu Sans' && fc-list -q 'Liberation Sans' ;;
    browser)
        on_path "${CHROMIUM:-chromium}" || on_path chromium || on_path chromium-headless-shell ||
            on_path chromium-browser || on_path google-chrome || on_path google-chrome-stable
        ;;
    firefox) on_path "${FIREFOX:-firefox-esr}" || on_path firefox ;;
    poppler) on_path pdftotext && on_path pdftoppm ;;
    node) on_path node && on_path npm ;;
    cc) on_path cc && on_path c++ && on_path objdump && on_path addr2line ;;
    profilers) on_path perf && on_path heaptrack && on_path valgrind && on_path eztrace && on_path mpicc && on_path mpirun && on_path javac && on_path jfr ;;
    sshd) on_path ssh && [[ -x /usr/sbin/sshd ]] ;;
    *) on_path "$1" ;;
    esac 2>/dev/null
}

packages_for() {
    case $manager:$1 in
    apt-get:venv) "$(find_python 2>/dev/null)" -c \
        'import sys; print("python3.%d-venv" % sys.version_info.minor)' 2>/dev/null ||
        echo python3-venv ;;
    apt-get:pango) echo libpango-1.0-0 libpangoft2-1.0-0 libharfbuzz-subset0 ;;
    apt-get:fonts) echo fontconfig fonts-dejavu-core fonts-liberation ;;
    apt-get:browser)
        # Debian has the lighter shell; what derives from it may not.
        grep -q '^ID=debian' /etc/os-release && echo chromium-headless-shell || echo chromium
        ;;
    apt-get:firefox) grep -qi '^ID.*ubuntu' /etc/os-release && echo firefox || echo firefox-esr ;;
    apt-get:cc) echo gcc g++ libc6-dev binutils ;;
    apt-get:profilers)
        # A container's kernel may have no package, and one unknown name fails the whole line.
        if ! grep -qi '^ID.*ubuntu' /etc/os-release; then
            echo linux-perf
        elif apt-cache show "linux-tools-$(uname -r)" >/dev/null 2>&1; then
            echo "linux-tools-$(uname -r)"
        else
            echo linux-tools-generic
        fi
        echo heaptrack valgrind eztrace openmpi-bin libopenmpi-dev default-jdk-headless
        ;;
    apt-get:sshd) echo openssh-client openssh-server ;;
    dnf:sshd) echo openssh-clients openssh-server ;;
    dnf:cc) echo gcc gcc-c++ binutils ;;
    dnf:venv) echo python3.12 ;;
    dnf:fonts) echo fontconfig dejavu-sans-fonts dejavu-sans-mono-fonts liberation-sans-fonts ;;
    brew:venv) echo python ;;
    brew:fonts) echo fontconfig font-dejavu font-liberation ;;
    brew:browser) echo google-chrome ;;
    brew:poppler | brew:node) echo "$1" ;;
    *:browser) echo chromium ;;
    *:poppler) echo poppler-utils ;;
    *:node) echo nodejs npm ;;
    *) echo "$1" ;;
    esac
}

# Sets `install` to one command line, so that what is printed is what would have been run.
compose_install_line() {
    local sudo=$1 packages='' need
    for need in $missing; do packages+=" $(packages_for "$need" | xargs)"; done
    # The tests start their own server on loopback. This file keeps the package from starting one.
    local quiet=''
    if [[ $missing == *sshd* && ! -x /usr/sbin/sshd ]]; then
        quiet="${sudo}mkdir -p /etc/ssh && ${sudo}touch /etc/ssh/sshd_not_to_be_run && "
    fi
    case $manager in
    apt-get) install="${sudo}apt-get update && $quiet${sudo}apt-get install -y --no-install-recommends$packages" ;;
    dnf) install="${sudo}dnf install -y$packages" ;;
    brew) install="brew install$packages" ;;
    esac
}

list_missing() {
    local need
    for need in "$@"; do is_present "$need" || printf ' %s' "$need"; done
}

missing=$(list_missing "$@")
[[ -n $missing ]] || exit 0

manager=''
for candidate in apt-get dnf brew; do
    if [[ -z $manager ]] && on_path $candidate; then manager=$candidate; fi
done

install=''
if [[ $EUID == 0 || $manager == brew ]]; then
    compose_install_line ''
elif sudo -n true 2>/dev/null; then
    compose_install_line 'sudo -n '
fi
if [[ -n $install ]]; then
    echo "Installing what is missing:$missing"
    # An unreachable package source should not stop an install from the others.
    DEBIAN_FRONTEND=noninteractive bash -c "${install/ && /; }" </dev/null || true
    missing=$(list_missing "$@")
    [[ -n $missing ]] || exit 0
fi

echo "Missing:$missing" >&2
if [[ $missing == *venv* ]]; then find_python >/dev/null || true; fi
if [[ -n $manager ]]; then
    compose_install_line "$([[ $EUID == 0 ]] || echo 'sudo ')"
    printf 'To install, run:\n\n    %s\n\n' "$install" >&2
else
    echo "Install that with your system's package manager." >&2
fi

# Other fonts only change the PDF's look, which is no reason to stop.
if [[ $missing == ' fonts' && -n $(fc-list 2>/dev/null) ]]; then
    echo "Going on with the fonts that are there." >&2
    exit 0
fi
exit 1
