package apiserver_test

import (
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kinship.dev/kinship"
	"kinship.dev/kinship/internal/controlplane/clustertest"
)

func TestAWatchOfOneNodeSeesPodsEnterAndLeave(t *testing.T) {
	c := clustertest.Start(t, kinship.WithControllers("serviceaccount"))
	pods, ctx := c.CoreV1().Pods("default"), t.Context()
	from := clustertest.Must(pods.List(ctx, metav1.ListOptions{})).ResourceVersion
	for _, pod := range [][2]string{{"moving", ""}, {"other", "b"}, {"waiting", ""}, {"placed", "a"}} {
		clustertest.Must(pods.Create(ctx, &corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{Name: pod[0]},
			Spec:       corev1.PodSpec{NodeName: pod[1], Containers: []corev1.Container{{Name: "web", Image: "web"}}},
		}, metav1.CreateOptions{}))
	}
	cases := []struct {
		namespace, selector string
		want                []string
	}{
		{"", "spec.nodeName=a", []string{"ADDED placed", "ADDED moving", "DELETED moving"}},
		{"default", "spec.nodeName=", []string{"ADDED moving", "ADDED waiting", "DELETED moving"}},
		{"default", "spec.nodeName=a,metadata.name=moving", []string{"ADDED moving", "DELETED moving"}},
		{"", "spec.nodeName!=", []string{"ADDED other", "ADDED placed", "ADDED moving", "DELETED moving"}},
	}
	var checks []func()
	for _, tc := range cases {
		w := clustertest.Must(c.CoreV1().Pods(tc.namespace).Watch(ctx, metav1.ListOptions{FieldSelector: tc.selector, ResourceVersion: from}))
		defer w.Stop()
		checks = append(checks, func() {
			var got []string
			for len(got) < len(tc.want) {
				if event := <-w.ResultChan(); event.Type != "MODIFIED" {
					got = append(got, string(event.Type)+" "+event.Object.(*corev1.Pod).Name)
				}
			}
			if !slices.Equal(got, tc.want) {
				t.Errorf("%s: got %q, want %q", tc.selector, got, tc.want)
			}
		})
	}
	binding := &corev1.Binding{ObjectMeta: metav1.ObjectMeta{Name: "moving"}, Target: corev1.ObjectReference{Name: "a"}}
	if err := pods.Bind(ctx, binding, metav1.CreateOptions{}); err != nil {
		t.Fatal(err)
	}
	page := clustertest.Must(pods.List(ctx, metav1.ListOptions{FieldSelector: "spec.nodeName=a", Limit: 1}))
	rest := clustertest.Must(pods.List(ctx, metav1.ListOptions{FieldSelector: "spec.nodeName=a", Continue: page.Continue}))
	if all := slices.Concat(page.Items, rest.Items); len(all) != 2 || all[0].Name != "moving" || all[1].Name != "placed" {
		t.Errorf("the node has %v", all)
	}
	if err := pods.Delete(ctx, "moving", *metav1.NewDeleteOptions(0)); err != nil {
		t.Fatal(err)
	}
	for _, check := range checks {
		check()
	}
}
