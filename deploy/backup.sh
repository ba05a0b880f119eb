#!/bin/sh
# Dumps a consistent snapshot of the database. The services may keep running.
set -eu
[ $# = 3 ] || { echo "Usage: $0 CLIENT_OPTION_FILE DATABASE DUMP" >&2; exit 2; }
umask 077
trap 'rm -f "$3.partial"' EXIT
"${MYSQLDUMP:-mysqldump}" --defaults-file="$1" --single-transaction --hex-blob --no-tablespaces "$2" >"$3.partial"
mv "$3.partial" "$3"
