//go:build e2e && linux

package processes

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"os/signal"
	"sync"
	"syscall"
	"time"

	"google.golang.org/grpc"
	health "google.golang.org/grpc/health/grpc_health_v1"
)

// server runs in Pods. It serves HTTP at its argument, by default :8080, and gRPC's health on 9090. The path or
// service NAME fails while /tmp/NAME exists.
func server() {
	address := ":8080"
	if len(os.Args) > 1 {
		address = os.Args[1]
	}
	stopping, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	defer stop()
	web := &http.Server{Addr: address, Handler: http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		fmt.Println(req.URL.RequestURI(), req.UserAgent(), req.Header.Get("X-Note"))
		switch {
		case req.URL.Path == "/away":
			http.Redirect(w, req, "http://elsewhere.invalid/", http.StatusFound)
		case req.URL.Path != "/" && fails(req.URL.Path):
			w.WriteHeader(http.StatusServiceUnavailable)
		}
		fmt.Fprintln(w, os.Getenv("HOSTNAME"), os.Getenv("VERSION"))
	})}
	go func() {
		if err := web.ListenAndServe(); !errors.Is(err, http.ErrServerClosed) {
			log.Fatal(err)
		}
	}()
	if listener, err := net.Listen("tcp", ":9090"); err == nil {
		calls := grpc.NewServer()
		health.RegisterHealthServer(calls, fileHealth{})
		go func() { log.Fatal(calls.Serve(listener)) }()
	}
	<-stopping.Done()
	fmt.Println("SIGTERM", web.Shutdown(context.Background()))
}

func fails(name string) bool {
	_, err := os.Stat("/tmp/" + name)
	return err == nil
}

type fileHealth struct {
	health.UnimplementedHealthServer
}

func (fileHealth) Check(_ context.Context, question *health.HealthCheckRequest) (*health.HealthCheckResponse, error) {
	if fails(question.GetService()) {
		return &health.HealthCheckResponse{Status: health.HealthCheckResponse_NOT_SERVING}, nil
	}
	return &health.HealthCheckResponse{Status: health.HealthCheckResponse_SERVING}, nil
}

// get uses a new connection each time.
func get(address string) (string, error) {
	client := http.Client{Timeout: waitTimeout, Transport: &http.Transport{DisableKeepAlives: true}}
	response, err := client.Get("http://" + address)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if response.StatusCode != http.StatusOK {
		err = errors.New(response.Status)
	}
	return string(body), err
}

// fetch ADDRESS... prints the answers.
func fetch() {
	for _, address := range os.Args[1:] {
		body, err := get(address)
		if err != nil {
			log.Fatal(err)
		}
		fmt.Print(body)
	}
}

// stream ADDRESS FILE sends requests from four clients until the file exists, and prints how often each answer came.
func stream() {
	const mostEach, pause = 5000, 20 * time.Millisecond
	var mu sync.Mutex
	answers := map[string]int{}
	var clients sync.WaitGroup
	for range 4 {
		clients.Go(func() {
			for range mostEach {
				_, absent := os.Stat(os.Args[2])
				body, err := get(os.Args[1])
				if err != nil {
					body = fmt.Sprintln("lost:", err)
				}
				mu.Lock()
				answers[body]++
				mu.Unlock()
				if absent == nil {
					return
				}
				time.Sleep(pause)
			}
			log.Fatal("the stream ran out before it was stopped")
		})
	}
	clients.Wait()
	for answer, count := range answers {
		fmt.Print(count, " ", answer)
	}
}
