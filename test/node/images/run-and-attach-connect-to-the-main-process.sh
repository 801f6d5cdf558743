# kubectl run -i --rm passes on input, output and the exit code, and removes its Pod. attach joins a running container, and leaves it running.
source "${BASH_SOURCE%/*}/../lib.sh"
run() { timeout "$wait_seconds" kubectl -n "$NS" run -q -i --rm --restart=Never --image="$image" "$@" 2>/dev/null; echo "[$?]"; }
show "run" eval "echo abc | run upper -- tr a-z A-Z | xargs"
show "its exit code" eval "echo 'exit 42' | run failing | xargs"
sees "Pods left" 0 count pods
pod p "$(box app 'while read -r line; do echo "got $line"; done' 'stdin: true')"
pod terminal "$(box app "[ -t 0 ] && echo a terminal; $idle" 'stdin: true, tty: true')"
ready p terminal
mkfifo input
for word in one two; do
  kubectl -n "$NS" attach -q -i p <input >output 2>&1 &
  exec 3>input
  echo $word >&3
  sees "attached" "got $word" cat output
  kill $! 2>/dev/null
  wait $!
  exec 3>&-
done
show "logs" logs p
show "containers" containers p
sees "with tty" "a terminal" eval "logs terminal | tr -d '\r'"
