# shellcheck shell=bash
# Sourced by each benchmark: a scratch folder to work in, timing, and rows for benches/report.py.
# SCALE multiplies the size of the work. PATIENCE is the seconds after which a slow peer is stopped.
set -euo pipefail
repository=$(realpath "$(dirname "$0")/..")
# shellcheck source=scripts/tools.sh
source "$repository/scripts/tools.sh"

scale=${SCALE:-1} patience=${PATIENCE:-60}
scratch=$(mktemp -d)
servers=()
# Each server, and all in its group if it leads one.
stop_sessions() {
  local server
  for server in "${servers[@]}"; do kill -9 -- "-$server" 2> /dev/null || kill -9 "$server" || true; done
  servers=()
}
trap 'stop_sessions; rm -rf "$scratch"' EXIT
cd "$scratch"
export SALTERN_CACHE=$scratch/cache SALTERN_HOME=$scratch/home KUBECONFIG=$scratch/kubeconfig

# Below the ports that the kernel hands out, as a client could take one of those before its server starts.
free_port() {
  local port
  until port=$((20000 + SRANDOM % 12000)) && [[ ! -e $scratch/port-$port ]] &&
    python3 -c "import socket; socket.create_server(('127.0.0.1', $port))" 2> /dev/null; do :; done
  touch "$scratch/port-$port"
  echo "$port"
}

# rounds COUNT: in rounds, a busy moment on the machine falls on every command alike. Larger work
# varies less, and gets one.
rounds() { seq $((scale > 1 ? 1 : $1)); }

# timed HYPERFINE-ARGUMENT…: each command has a name, from `-n`.
timed() { hyperfine --shell none --style none --export-csv "$(mktemp -p "$scratch" round-XXXXXX.csv)" "$@" 2> /dev/null; }

# slow NAME COMMAND: one timed run of a peer, whose peak memory `peak_of` then gives.
slow() {
  [[ ! -e stopped-$1 ]] || return 0
  # shellcheck disable=SC2086 # The command is meant to be split into words.
  /usr/bin/time -o "slow-$1" -f '%e %M' timeout --kill-after 5 "$patience" $2 &> /dev/null < /dev/null || {
    (($? == 124 || $? == 137)) || { say "this failed: $2"; exit 1; }
    touch "stopped-$1"
    return
  }
  echo "$1,,,$(cut -d' ' -f1 "slow-$1")" >> round-slow.csv
}
peak_of() { awk 'END { printf "%.0f", $2 * 1024 / 1e6 }' "slow-$1"; }

# peak COMMAND: in MB.
peak() { slow own "$1" && peak_of own; }

# median NAME: in milliseconds, of that command's medians. `>` marks one that was stopped.
median() {
  [[ ! -e stopped-$1 ]] || { echo ">${patience}000"; return; }
  grep -h "^$1," round-*.csv | cut -d, -f4 | sort -g |
    awk '{ all[NR] = $1 } END { printf "%.1f", all[int((NR + 1) / 2)] * 1000 }'
}

# row WORK OURS UNIT [YARDSTICK ITS-FIGURE [TARGET]]: WORK is named by its size at a SCALE of 1. A
# target is `faster N` or `within N` times the yardstick, or `most N` units.
row() { printf '%s\t' "$scale" "$1" "$2" "$3" "${4-}" "${5-}"; echo "${6-}"; }
