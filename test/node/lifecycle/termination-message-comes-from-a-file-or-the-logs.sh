# A container's last words come from its termination file, or under FallbackToLogsOnError from the logs of a failure. Both are cut short.
source "${BASH_SOURCE%/*}/../lib.sh"
fallback='terminationMessagePolicy: FallbackToLogsOnError'
pod p "$(box file 'printf goodbye >/dev/termination-log'), $(box path 'printf elsewhere >/tmp/last; exit 1' 'terminationMessagePath: /tmp/last'),
  $(box silent 'echo logged; exit 1'), $(box logged 'echo logged; exit 1' "$fallback"), $(box succeeded 'echo logged' "$fallback"),
  $(box both 'echo logged; printf written >/dev/termination-log; exit 1' "$fallback")" "restartPolicy: Never"
pod long "$(box file 'printf %05000d 1 >/dev/termination-log'), $(box logged 'i=0; while [ $i -lt 200 ]; do i=$((i+1)); echo $i; done; exit 1' "$fallback")" "restartPolicy: Never"
message() { field "$1" "{.status.containerStatuses[?(@.name=='$2')].state.terminated.message}"; }
sees "phase" Failed phase p
for name in file path silent logged succeeded both; do echo "$name: [$(message p $name)]"; done
sees "long's phase" Failed phase long
echo "bytes kept of 5000, and the last: $(message long file | wc -c) $(message long file | tail -c 1)"
echo "lines kept of 200, and the last: $(message long logged | wc -l) $(message long logged | tail -n 1)"
