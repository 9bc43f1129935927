# shellcheck shell=bash
# The words of a scene. A check that fails is reported at its line, and the scene goes on.
# With CALL_WITH=/path/to/salt-call, Salt plays the scene, and each state's result is printed.

[[ -d /.changes ]] || { echo "only root.sh may play a scene" >&2; exit 1; }
scripts=${BASH_SOURCE[0]%/*} failures=0
set -E
trap '((BASH_SUBSHELL)) || echo "${BASH_SOURCE[0]##*/}:$LINENO: \`$BASH_COMMAND\` failed" >&2' ERR

mkdir -p /srv/salt
printf 'id: web1\nenable_fqdns_grains: false\n' > /etc/salt/minion

fail() {
  local at=1
  while [[ ${BASH_SOURCE[at]} != */scenes/* ]]; do at=$((at + 1)); done
  echo "${BASH_SOURCE[at]##*/}:${BASH_LINENO[at - 1]}: $*"
  failures=$((failures + 1))
}

finish() {
  ((failures == 0)) || exit 1
  echo "all checks passed"
}

# is ACTUAL EXPECTED
is() { [[ $1 == "$2" ]] || fail "expected"$'\n'"$2"$'\n'"but found"$'\n'"$1"; }

# wait_until COMMAND…
wait_until() { until "$@" &> /dev/null; do sleep 0.05; done; }

# The tree is what comes on standard input.
tree() { cat > /srv/salt/tree.sls; }

call() {
  if [[ -n $CALL_WITH ]]; then
    "$CALL_WITH" --local --out=json "$@"
  else
    "$SALTERN" call --local --out=json "$@"
  fi
}

# returns JSON FUNCTION [ARGUMENT…]
returns() { is "$(call "${@:2}" | jq -cS .local)" "$1"; }

# run RUN [ID=OUTCOME…]: applies the tree, and compares what came of each state. An outcome is
# `would`, `changed`, `same` or `failed`, or one for each of `converge`'s runs, with commas.
run() {
  local at=$1 usual=(would changed same) id outcome said wanted pair flags=()
  ((at > 0)) || flags=(test=True)
  call state.apply tree "${flags[@]}" > results.json 2> errors || true
  if ! jq -r -f "$scripts/outcomes.jq" results.json > outcomes || [[ ! -s outcomes ]]; then
    fail "no state ran: $(cat results.json errors)"
  fi
  while read -r id outcome said; do
    wanted=${usual[at]}
    for pair in "${@:2}"; do
      # shellcheck disable=SC2053 # The ID may be a glob.
      [[ $id != ${pair%=*} ]] || wanted=$(cut -d, -f $((at + 1)) <<< "${pair#*=}")
    done
    [[ $outcome == "$wanted" ]] || fail "run $at of $id: expected $wanted, but found $outcome $said"
    [[ -z $CALL_WITH ]] || echo "  run $at of $id: $outcome $said"
  done < outcomes
}

# What has been written in this root, but for logs and caches.
written() {
  find /.changes -regextype posix-extended -regex '/.changes/(root|tmp|run|var/(cache|log|tmp|lib/(dnf|rpm)))|.*/__pycache__' \
    -prune -o ! -type d -printf '%p %s %C@\n' | sort
}

# without_writing COMMAND…
without_writing() {
  written > before
  "$@"
  written | diff before - > difference || fail "something was written: $(cat difference)"
}

predict() { without_writing run 0 "$@"; }
apply() { run 1 "$@" && cp results.json applied.json; }

# A dry run that writes nothing, a run, and another that finds nothing to do.
converge() {
  predict "$@"
  apply "$@"
  without_writing run 2 "$@"
}

# Of the last `apply`: `changes ID JSON`, and `says ID WORDS` for its comment.
result() { jq -cS --arg id "$1" ".local[] | select(.__id__ == \$id) | .$2" applied.json; }
changes() { is "$(result "$1" changes)" "$2"; }
says() { [[ $(result "$1" comment) == *"$2"* ]] || fail "expected \`$2\` in $(result "$1" comment)"; }
