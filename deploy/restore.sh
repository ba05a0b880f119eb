#!/bin/sh
# Replaces the database with a dump. Stop the services first, and wipe Redis, NATS and the search index afterwards.
set -eu
[ $# = 3 ] || { echo "Usage: $0 CLIENT_OPTION_FILE DATABASE DUMP" >&2; exit 2; }
case "$2" in '' | *[!A-Za-z0-9_-]*) echo "Error: $2 is not a valid database name" >&2; exit 2 ;; esac
tail -n 1 "$3" | grep -q '^-- Dump completed' || { echo "Error: $3 is not a complete dump" >&2; exit 1; }
"${MYSQL:-mysql}" --defaults-file="$1" -e "DROP DATABASE IF EXISTS \`$2\`; CREATE DATABASE \`$2\` CHARACTER SET utf8mb4"
"${MYSQL:-mysql}" --defaults-file="$1" --max-allowed-packet=64M "$2" <"$3"
