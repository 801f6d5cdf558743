# A container's status names its image in full, however the spec names it, and that restarts nothing.
source "${BASH_SOURCE%/*}/../lib.sh"
pod short "{name: app, image: 'short:1', command: $(shell "$idle")}"
ready short
show image field short '{.status.containerStatuses[0].image}'
k label pod short synced=again
show runs inside short 'echo yes'
show containers containers short
