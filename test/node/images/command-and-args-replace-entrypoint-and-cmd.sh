# args replaces the image's CMD; command replaces its ENTRYPOINT and drops its CMD. With nothing to run, the container is not made.
source "${BASH_SOURCE%/*}/../lib.sh"
from() { echo "{name: $1, image: 'example.com/$2:1'${3:+, $3}}"; }
pod p "$(from neither greeter), $(from args greeter 'args: [from, args]'), $(from command greeter 'command: [echo, command]'),
  $(from both greeter 'command: [echo, command], args: [from, args]'), $(from no-entrypoint busybox 'args: [echo, args, alone]')" "restartPolicy: Never"
pod empty "$(from app bare)" "restartPolicy: Never"
sees "phase" Succeeded phase p
for name in neither args command both no-entrypoint; do show "$name" logs p -c $name; done
sees "with nothing to run" "0/1 CreateContainerError" row empty
show "its phase" phase empty
