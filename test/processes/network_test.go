//go:build e2e && linux

package processes

import (
	"errors"
	"fmt"
	"log"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"time"

	"github.com/miekg/dns"
	"github.com/vishvananda/netlink"
)

// outsideAddress is from a range kept for documentation. It exists only in the network namespace that isolated makes.
const outsideAddress = "198.51.100.1"

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

// echoUDP ADDRESS answers each UDP datagram with the host's name and the datagram.
func echoUDP() {
	conn, err := net.ListenPacket("udp", os.Args[1])
	check(err)
	serveEcho(conn, os.Getenv("HOSTNAME"))
}

func serveEcho(conn net.PacketConn, name string) {
	for datagram := make([]byte, 1024); ; {
		size, client, err := conn.ReadFrom(datagram)
		check(err)
		_, err = conn.WriteTo(fmt.Appendf(nil, "%s got %s\n", name, datagram[:size]), client)
		check(err)
	}
}

// ask ADDRESS TEXT sends a UDP datagram, and prints the answer.
func ask() {
	conn, err := net.Dial("udp", os.Args[1])
	check(err)
	check(conn.SetDeadline(time.Now().Add(5 * time.Second)))
	_, err = fmt.Fprint(conn, os.Args[2])
	check(err)
	answer := make([]byte, 1024)
	size, err := conn.Read(answer)
	check(err)
	fmt.Printf("%s", answer[:size])
}

// isolated COMMAND... runs a command in a network namespace that has no way out, and in which the test plays the outside world.
func isolated() {
	const inside = "KINSHIP_TEST_ISOLATED"
	cmd := exec.Command(os.Args[1], os.Args[2:]...)
	if os.Getenv(inside) != "" {
		playOutside()
	} else {
		cmd = exec.Command(os.Args[0], os.Args[1:]...)
		cmd.Env = append(os.Environ(), inside+"=1")
		cmd.SysProcAttr = &syscall.SysProcAttr{Unshareflags: syscall.CLONE_NEWNET | syscall.CLONE_NEWNS}
		if os.Geteuid() != 0 {
			cmd.SysProcAttr.Cloneflags = syscall.CLONE_NEWUSER
			cmd.SysProcAttr.UidMappings = []syscall.SysProcIDMap{{HostID: os.Geteuid(), Size: 1}}
			cmd.SysProcAttr.GidMappings = []syscall.SysProcIDMap{{HostID: os.Getegid(), Size: 1}}
		}
	}
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	check(cmd.Run())
}

// playOutside serves HTTP on 8080 and UDP on 7007 at outsideAddress, HTTP on 8081 on loopback alone, and DNS on loopback.
func playOutside() {
	loopback, err := netlink.LinkByName("lo")
	check(err)
	if loopback.Attrs().Flags&net.FlagUp != 0 {
		log.Fatal("this is not a new network namespace")
	}
	address, err := netlink.ParseAddr(outsideAddress + "/32")
	check(err)
	check(errors.Join(netlink.LinkSetUp(loopback), netlink.AddrAdd(loopback, address)))

	for address, answer := range map[string]string{outsideAddress + ":8080": "the outside", "127.0.0.1:8081": "the host's loopback"} {
		listener, err := net.Listen("tcp", address)
		check(err)
		go func() {
			check(http.Serve(listener, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, answer) })))
		}()
	}
	udp, err := net.ListenPacket("udp", outsideAddress+":7007")
	check(err)
	go serveEcho(udp, "the outside")

	// The name server is on loopback, as systemd-resolved's is.
	names, err := net.ListenPacket("udp", "127.0.0.53:53")
	check(err)
	go func() { check(dns.ActivateAndServe(nil, names, dns.HandlerFunc(answerOutsideName))) }()
	resolvConf, err := filepath.Abs("resolv.conf")
	check(err)
	check(os.WriteFile(resolvConf, []byte("nameserver 127.0.0.53\nsearch example.test\n"), 0o644))
	check(syscall.Mount(resolvConf, "/etc/resolv.conf", "", syscall.MS_BIND, ""))
}

func answerOutsideName(w dns.ResponseWriter, query *dns.Msg) {
	reply := new(dns.Msg).SetReply(query)
	reply.RecursionAvailable = true
	switch question := query.Question[0]; {
	case question.Name != "www.example.test.":
		reply.Rcode = dns.RcodeNameError
	case question.Qtype == dns.TypeA:
		header := dns.RR_Header{Name: question.Name, Rrtype: dns.TypeA, Class: dns.ClassINET}
		reply.Answer = []dns.RR{&dns.A{Hdr: header, A: net.ParseIP(outsideAddress)}}
	}
	check(w.WriteMsg(reply))
}
