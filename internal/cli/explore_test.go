package cli_test

import (
	"context"
	"crypto/rand"
	"fmt"
	"net"
	"os"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
)

func must[T any](result T, err error) T {
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	return result
}

// toyOperator gives the ConfigMap "db" one password in two Secrets. Unless FIXED is set, it draws another after a restart.
// If LISTEN is set, it listens there.
func toyOperator() {
	if address := os.Getenv("LISTEN"); address != "" {
		defer must(net.Listen("tcp", address)).Close()
	}
	ctx, core := context.Background(), userClient().CoreV1()
	password := []byte(rand.Text())
	for event := range must(core.ConfigMaps("default").Watch(ctx, metav1.ListOptions{FieldSelector: "metadata.name=db"})).ResultChan() {
		for _, name := range []string{"server", "client"} {
			if event.Type != watch.Added {
				break
			}
			secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: name}, Data: map[string][]byte{"password": password}}
			_, err := core.Secrets("default").Create(ctx, secret, metav1.CreateOptions{})
			if !apierrors.IsAlreadyExists(err) {
				must(secret, err)
			} else if os.Getenv("FIXED") != "" {
				password = must(core.Secrets("default").Get(ctx, name, metav1.GetOptions{})).Data["password"]
			}
		}
	}
}

// toyTest creates the ConfigMap "db", and waits for the Secret "client".
func toyTest() {
	ctx, core := context.Background(), userClient().CoreV1()
	must(core.ConfigMaps("default").Create(ctx, &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "db"}}, metav1.CreateOptions{}))
	must(0, wait.PollUntilContextTimeout(ctx, 50*time.Millisecond, 30*time.Second, true, func(context.Context) (bool, error) {
		_, err := core.Secrets("default").Get(ctx, "client", metav1.GetOptions{})
		return err == nil, nil
	}))
}
