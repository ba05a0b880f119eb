#!/bin/sh
# Installs the missing dependencies: MariaDB, Redis, NATS, and the locked Python packages in .venv.
# With the argument spider or mysql, it installs only that test dependency. PYTHON is the interpreter for a new .venv.
set -eu
cd "$(dirname "$0")/.."
PATH="$PATH:/usr/sbin:/usr/local/sbin:/usr/local/bin:/usr/libexec:/opt/homebrew/bin"
export UV_SYSTEM_CERTS=1
python_version=$(cat .python-version)

log_step() { echo "==> $*"; }
exit_with_error() { echo "Error: $*" >&2; exit 1; }
has_command() { command -v "$1" >/dev/null 2>&1; }

install_apt_packages() {
    sudo=
    if [ "$(id -u)" != 0 ]; then
        has_command sudo || exit_with_error "run this as root, then try again: apt-get install $*"
        sudo=sudo
    fi
    log_step "Installing with ${sudo:+sudo }apt-get: $*"
    # One unreachable repository fails the update, but the packages may be available from another.
    $sudo apt-get update -qq || true
    $sudo env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "$@" >/dev/null ||
        exit_with_error "could not install $*; install them, then try again"
}

install_servers() {
    apt_packages= brew_packages=
    has_command mariadbd && has_command mariadb-install-db || { apt_packages="$apt_packages mariadb-server"; brew_packages="$brew_packages mariadb"; }
    has_command redis-server || { apt_packages="$apt_packages redis-server"; brew_packages="$brew_packages redis"; }
    has_command nats-server || { apt_packages="$apt_packages nats-server"; brew_packages="$brew_packages nats-server"; }
    if [ -z "$apt_packages" ]; then
        return
    elif has_command apt-get; then
        install_apt_packages $apt_packages
    elif has_command brew; then
        log_step "Installing with Homebrew:$brew_packages"
        brew install $brew_packages
    else
        exit_with_error "install these with your package manager, then try again:$apt_packages"
    fi
}

has_required_version() {
    [ "$("$1" -c 'import sys; print("%d.%d" % sys.version_info[:2])' 2>/dev/null)" = "$python_version" ]
}

find_python() {
    for python in ${PYTHON:-python$python_version python3}; do
        if has_required_version "$python"; then
            return
        fi
    done
    exit_with_error "Feedmesh needs Python $python_version; install it, or set PYTHON=/path/to/python"
}

create_venv() {
    find_python
    # Debian and Ubuntu ship ensurepip in a separate package.
    if ! "$python" -c 'import ensurepip' 2>/dev/null; then
        has_command apt-get || exit_with_error "$python lacks the ensurepip module; install it, then try again"
        install_apt_packages "$("$python" -c 'import sys; print("python%d.%d-venv" % sys.version_info[:2])')"
    fi
    log_step "Creating .venv with $("$python" --version)"
    "$python" -m venv --clear .venv
    .venv/bin/python -m pip install --quiet --disable-pip-version-check "$(grep '^uv==' requirements.lock)"
}

install_packages() {
    # The checksum covers the directory, because the editable install and the scripts contain absolute paths.
    checksum=$({ pwd -P; cat .python-version requirements.lock pyproject.toml; } | cksum)
    if [ -x .venv/bin/python ] && [ -x .venv/bin/feedmesh ] && [ "$(cat .venv/installed 2>/dev/null)" = "$checksum" ]; then
        return
    fi
    # A .venv of another Python version is replaced.
    has_required_version .venv/bin/python && [ -x .venv/bin/uv ] || create_venv
    log_step "Installing the Python packages of requirements.lock"
    .venv/bin/uv pip install --quiet --python .venv/bin/python --compile-bytecode --requirements requirements.lock
    .venv/bin/uv pip install --quiet --python .venv/bin/python --no-deps --editable .
    echo "$checksum" >.venv/installed
}

install_spider() {
    plugin_directory=$(mariadbd --no-defaults --verbose --help 2>/dev/null | awk '$1 == "plugin-dir" { print $2 }')
    [ ! -e "$plugin_directory/ha_spider.so" ] || return 0
    has_command apt-get || exit_with_error "install MariaDB's Spider plugin with your package manager, then try again"
    install_apt_packages mariadb-plugin-spider
}

install_mysql() {
    for conda in micromamba mamba conda; do
        if has_command $conda; then
            log_step "Installing MySQL from conda-forge in .venv/mysql"
            $conda create --yes --quiet --prefix "$PWD/.venv/mysql" --override-channels -c conda-forge 'mysql-server>=8'
            return
        fi
    done
    exit_with_error "install micromamba, or set MYSQLD=/path/to/mysqld (MySQL 8 or later)"
}

case "${1:-}" in
    spider | mysql) "install_$1" ;;
    *) install_servers; install_packages ;;
esac
