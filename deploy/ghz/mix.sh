#!/bin/sh
# 60% home, 30% user feed and 10% publish. ghz calls one RPC at a time, so three processes run concurrently.
# RATE is the total number of calls per second. Arguments are passed to each ghz process.
set -eu
cd "$(dirname "$0")"
pids=
for workload in home:60 user-feed:30 publish:10; do
    rate=$((${RATE:-500} * ${workload#*:} / 100))
    # ghz treats a rate of 0 as unlimited.
    ghz --config "${workload%:*}.json" --rps "$((rate > 0 ? rate : 1))" "$@" &
    pids="$pids $!"
done
status=0
for pid in $pids; do wait "$pid" || status=1; done
exit $status
