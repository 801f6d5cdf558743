# Plays the reader of a page. For each line on standard input it runs the file .step, and prints 0 if every command
# succeeded. The functions do what a reader does with a second terminal, or with Ctrl-C.
set -o pipefail
mkdir .bin && ln -s "$KINSHIP" .bin/kinship && ln -s "$CHECKOUT/test" "$CHECKOUT/examples" .
export PATH=$PWD/.bin:$PATH KUBECONFIG=$PWD/.none KUBECACHEDIR=$PWD/.cache
servers=()

# serve READY COMMAND...: starts a server, and returns once its output has READY.
serve() {
  local ready=$1 log began=$SECONDS && shift
  log=$(mktemp -p .)
  command "$@" >"$log" 2>&1 &
  servers+=($!)
  until grep -q "$ready" "$log"; do
    if ! kill -0 $! || ((SECONDS - began > 60)); then cat "$log" && return 1; fi
    sleep 0.02
  done
  cat "$log"
}

stop_last() {
  local pid=${servers[-1]}
  unset 'servers[-1]'
  kill "$pid" && wait "$pid"
}

stop_all() { while ((${#servers[@]})); do stop_last || true; done; }
trap stop_all EXIT

kinship() {
  case "$*" in
  run*' -- bash')
    KUBECONFIG=$PWD/.kubeconfig${#servers[@]}
    serve Ctrl-C kinship up --kubeconfig "$KUBECONFIG" "${@:2:$#-3}"
    ;;
  up*--detach*) command kinship "$@" ;;
  up*--etcd*) serve Ctrl-C kinship "$@" ;;
  up* | ui* | learn*) serve Ctrl-C kinship "$@" && stop_last ;;
  *) command kinship "$@" ;;
  esac
}

# A page that starts etcd again has said to stop everything first.
etcd() {
  stop_all
  serve 'ready to serve client requests' etcd --listen-peer-urls http://127.0.0.1:0 "$@"
}

kubectl() {
  if [[ $1 == logs && $2 == -f ]]; then set -- logs "${@:3}"; fi
  command kubectl "$@"
}

take_step() {
  trap 'failed=1' ERR
  source ./.step
  trap - ERR
}

while read -r; do
  failed=0
  take_step >.output 2>&1 </dev/null
  echo $failed
done
