# The tour in examples/pets prints the same here as on Kubernetes.
"$(dirname "${BASH_SOURCE[0]}")/../../examples/pets/tour.sh"
