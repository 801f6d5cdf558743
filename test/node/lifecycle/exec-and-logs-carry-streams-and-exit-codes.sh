# exec passes on input, both outputs and the exit code, and logs can be cut and followed. Each says why when it cannot.
source "${BASH_SOURCE%/*}/../lib.sh"
pod p "$(box app "echo one; echo two; echo three; $idle" 'env: [{name: WORD, value: sesame}]')"
pod over "$(box app 'echo out; sleep 1; echo err >&2')" "restartPolicy: Never"
run() { kubectl -n "$NS" exec "$@"; echo "[$?]"; }
ready p
show "variables" run p -- sh -c 'printf "$WORD "'
show "exit code" eval "run p -- sh -c 'exit 42' 2>&1 | xargs"
show "input" eval "printf abc | run -i p -- tr a-z A-Z"
show "standard output alone" eval "run p -- sh -c 'printf out; printf err >&2' 2>/dev/null"
show "a missing program fails" eval "run p -- /no/such/program 2>/dev/null | tail -n 1 | grep -vc '\[0\]'"
show "a wrong container" eval "run p -c absent -- true 2>&1 | xargs"
sees "logs" "one two three" logs p
show "the last line" logs p --tail=1
show "five bytes" logs p --limit-bytes=5
show "no previous run" logs p --previous
sees "over" Succeeded phase over
show "following a finished Pod" logs over -f
show "exec in it" eval "run over -- true 2>&1 | xargs"
