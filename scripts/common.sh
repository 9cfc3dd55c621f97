# shellcheck shell=sh
# Sourced by the other scripts, from the project's root.

as_root() {
    if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi
}

# Usage: need PACKAGE=TEST... Installs the Debian packages whose test, a command, fails. It names them
# first, and waits for an answer if asks_first is set.
need() {
    missing=
    for pair in "$@"; do
        sh -c "${pair#*=}" >/dev/null 2>&1 || missing="$missing ${pair%%=*}"
    done
    [ -n "$missing" ] || return 0
    if ! command -v apt-get >/dev/null; then
        echo "Install your system's equivalents of these Debian packages, and run this again:$missing" >&2
        exit 1
    fi
    echo "About to install these packages with apt-get, as root:$missing" >&2
    if [ -n "${asks_first:-}" ]; then
        printf 'Go on? [Y/n] ' >&2
        read -r answer
        case $answer in '' | [Yy]*) ;; *) exit 1 ;; esac
    fi
    as_root apt-get update -qq >&2
    # shellcheck disable=SC2086 # a list of names
    as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends $missing >/dev/null
}

# Usage: need_build_tools [PACKAGE=TEST...]
# shellcheck disable=SC2120 # most callers need no more
need_build_tools() {
    need "$@" 'build-essential=cc --version && c++ --version' 'meson=meson --version' 'ninja-build=ninja --version' \
        'pkg-config=pkg-config --version' 'libzstd-dev=pkg-config --exists libzstd' \
        'zlib1g-dev=pkg-config --exists zlib' \
        'libxxhash-dev=pkg-config --exists libxxhash' 'libyaml-dev=pkg-config --exists yaml-0.1'
}

need_test_tools() {
    need 'libcriterion-dev=pkg-config --exists criterion' 'libopenmpi-dev=mpicc --version' \
        'openmpi-bin=mpirun --version' 'python3-dev=python3-config --includes' 'ccache=ccache --version'
    need_python_tools
}

need_lint_tools() {
    need 'clang-format-14=clang-format-14 --version' 'clang-tidy-14=clang-tidy-14 --version' \
        'shellcheck=shellcheck --version' 'mandoc=command -v mandoc'
}

# Usage: configure FOLDER [MESON OPTION...]
configure() {
    if [ ! -f "$1/build.ninja" ]; then
        meson setup "$@"
    elif [ $# -gt 1 ]; then
        meson setup --reconfigure "$@"
    fi
}

# Puts a Python with scripts/requirements.txt first on the path.
need_python_tools() {
    tools=$PWD/build-python
    if ! cmp -s scripts/requirements.txt "$tools/installed"; then
        need 'python3-venv=python3 -c "import ensurepip"'
        echo "Installing the Python tools in $tools" >&2
        python3 -m venv "$tools"
        "$tools/bin/pip" install -q -r scripts/requirements.txt
        cp scripts/requirements.txt "$tools/installed"
    fi
    PATH=$tools/bin:$PATH
}
