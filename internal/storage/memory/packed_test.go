package memory

import (
	"bytes"
	"math/rand/v2"
	"strconv"
	"testing"

	corev1 "k8s.io/api/core/v1"
)

func largePod(t *testing.T, node string) []byte {
	container := corev1.Container{Name: "web"}
	for i := range 300 {
		container.Env = append(container.Env, corev1.EnvVar{Name: "SETTING_" + strconv.Itoa(i), Value: "value"})
	}
	value, err := (&corev1.Pod{Spec: corev1.PodSpec{NodeName: node, Containers: []corev1.Container{container}}}).Marshal()
	must(t, err)
	return value
}

func TestSimilarValuesShareTheirLargeFields(t *testing.T) {
	a, b := pack(largePod(t, "a")), pack(largePod(t, "b"))
	if len(a.pieces) != 1 || a.pieces[0].text != b.pieces[0].text || len(a.rest) > a.size()/20 {
		t.Errorf("a value has %d pieces, and %d of its %d bytes to itself", len(a.pieces), len(a.rest), a.size())
	}
}

func TestAnyValueIsPackedWithoutLoss(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 500 {
		value := largePod(t, "a")
		for range random.IntN(4) {
			value[random.IntN(1+random.IntN(len(value)))] = byte(random.Uint32())
		}
		value = value[:len(value)-random.IntN(2)*random.IntN(len(value))]
		if p := pack(value); !bytes.Equal(p.bytes(), value) || p.size() != len(value) {
			t.Fatalf("%x came back as %x", value, p.bytes())
		}
	}
}
