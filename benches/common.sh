# shellcheck shell=bash
# Sourced by each benchmark: a scratch folder to work in, and rows for the table.
set -euo pipefail
repository=$(realpath "$(dirname "$0")/..")
# shellcheck source=scripts/tools.sh
source "$repository/scripts/tools.sh"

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

free_port() { python3 -c 'import socket; print(socket.create_server(("127.0.0.1", 0)).getsockname()[1])'; }

# median NAME: in milliseconds, of that command's medians in the files round-*.csv.
median() {
  grep -h "^$1," round-*.csv | cut -d, -f4 | sort -g |
    awk '{ all[NR] = $1 } END { printf "%.0f", all[int((NR + 1) / 2)] * 1000 }'
}

# row WORK MEASURED EXPRESSION UNIT "at most"|"at least" TARGET
missed=0
row() {
  local value verdict=met
  value=$(awk "BEGIN { printf \"%.2f\", $3 }")
  if ! awk -v way="$5" "BEGIN { exit way == \"at most\" ? $value > $6 : $value < $6 }"; then
    verdict=MISSED missed=$((missed + 1))
  fi
  echo "| $1 | $2 | $value$4 | $5 $6$4 | $verdict |"
}
