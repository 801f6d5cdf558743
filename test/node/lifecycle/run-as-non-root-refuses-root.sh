# runAsNonRoot keeps a container from starting if runAsUser, or else its image, says root.
source "${BASH_SOURCE%/*}/../lib.sh"
pod zero "$(box app "$idle")" 'securityContext: {runAsNonRoot: true, runAsUser: 0}'
pod unsaid "$(box app "$idle")" 'securityContext: {runAsNonRoot: true}'
pod other "$(box app "$idle")" 'securityContext: {runAsNonRoot: true, runAsUser: 1234}'
pod excused "$(box app "$idle" 'securityContext: {runAsNonRoot: false}')" 'securityContext: {runAsNonRoot: true, runAsUser: 0}'
why() { field "$1" '{.status.containerStatuses[0].state.waiting.message}' | sed 's/ (pod: .*//'; }
for name in other excused; do sees "$name" "1/1 Running" row $name; done
for name in zero unsaid; do
  sees "$name" "0/1 CreateContainerConfigError" row $name
  show "why" why $name
done
show "phase" phase zero
sees "Events" "Failed! Pulled" events zero
