// Secure is a relay that speaks TLS at both ends: /via/STYLE calls the upstream's /from/STYLE, and
// it answers any other path itself. It compiles with Go 1.16 and later.
package main

import (
	"bufio"
	"bytes"
	"context"
	"crypto/tls"
	"flag"
	"io"
	"log"
	"net"
	"net/http"
	"runtime"
	"strings"
	"syscall"
	"time"
)

var (
	listen   = flag.String("listen", "", "TCP address or path to serve")
	upstream = flag.String("upstream", "", "TCP address or path to call")
	pem      = flag.String("pem", "", "certificate and key")
	wraps    = flag.Bool("wrap", false, "hide every socket inside a type of its own")
	restless = flag.Bool("restless", false, "with -wrap, change threads at each read and write")
	greets   = flag.Bool("greets", false, "send a preamble before each handshake, as to a proxy")
	greeted  = flag.Bool("greeted", false, "expect that preamble")
	preamble = flag.String("preamble", "\x05\x01\x00", "its bytes")
	http2    = flag.Bool("http2", false, "offer HTTP/2 at both ends")

	large  = bytes.Repeat([]byte("GET /in/a/body HTTP/1.1\r\n\r\n"), 10000)
	jobs   = make(chan func())
	spares = make(chan *tls.Conn, 8) // kept open and never used, as in a pool

	pooled, fresh *http.Client
)

// hidden does not start with the connection that it wraps.
type hidden struct {
	number int
	net.Conn
}

// changeThreads returns on another thread, as a goroutine that is preempted may.
func changeThreads() {
	release := make(chan struct{})
	defer close(release)
	for before := syscall.Gettid(); *restless && syscall.Gettid() == before; {
		held := make(chan struct{})
		go func() {
			runtime.LockOSThread()
			defer runtime.UnlockOSThread()
			close(held)
			<-release
		}()
		<-held
	}
}

func (conn *hidden) Read(buffer []byte) (int, error) {
	defer changeThreads()
	return conn.Conn.Read(buffer)
}

func (conn *hidden) Write(buffer []byte) (int, error) {
	changeThreads()
	return conn.Conn.Write(buffer)
}

type hidingListener struct{ net.Listener }

func hide(conn net.Conn, err error) (net.Conn, error) {
	if err != nil || !*wraps {
		return conn, err
	}
	return &hidden{Conn: conn}, nil
}

func (listener hidingListener) Accept() (net.Conn, error) {
	conn, err := listener.Listener.Accept()
	if err == nil && *greeted {
		io.ReadFull(conn, make([]byte, len(*preamble)))
	}
	return hide(conn, err)
}

func networkOf(address string) string {
	if strings.HasPrefix(address, "/") {
		return "unix"
	}
	return "tcp"
}

func dial(_, to string) (net.Conn, error) {
	conn, err := net.Dial(networkOf(to), to)
	if err == nil && *greets {
		_, err = io.WriteString(conn, *preamble)
	}
	return hide(conn, err)
}

func newClient(closes bool) *http.Client {
	return &http.Client{Transport: &http.Transport{
		Dial:                dial,
		TLSClientConfig:     &tls.Config{InsecureSkipVerify: true, ServerName: "back.test"},
		DisableKeepAlives:   closes,
		ForceAttemptHTTP2:   *http2,
		MaxIdleConnsPerHost: 64,
	}}
}

func call(ctx context.Context, client *http.Client, style string, body []byte) error {
	request, _ := http.NewRequestWithContext(ctx, "GET", "https://"+*upstream+"/from/"+style,
		bytes.NewReader(body))
	response, err := client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	_, err = io.Copy(io.Discard, response.Body)
	return err
}

// overPipe gives a session that has no socket. Its other end says that, and decrypts nothing.
func overPipe(words string) *tls.Conn {
	certificate, _ := tls.LoadX509KeyPair(*pem, *pem)
	near, far := net.Pipe()
	go func() {
		io.WriteString(tls.Server(far, &tls.Config{Certificates: []tls.Certificate{certificate}}), words)
		io.Copy(io.Discard, far)
	}()
	session := tls.Client(near, &tls.Config{InsecureSkipVerify: true})
	session.Handshake()
	return session
}

// connect ends with a read, as a client's handshake does in TLS 1.2.
func connect(dial func(string, string) (net.Conn, error)) (*tls.Conn, error) {
	conn, err := dial("tcp", *upstream)
	if err != nil {
		return nil, err
	}
	session := tls.Client(conn, &tls.Config{InsecureSkipVerify: true, MaxVersion: tls.VersionTLS12})
	return session, session.Handshake()
}

func callByHand(session *tls.Conn, style string) error {
	io.WriteString(session, "GET /from/"+style+" HTTP/1.1\r\nHost: back.test\r\n\r\n")
	_, err := http.ReadResponse(bufio.NewReader(session), nil)
	return err
}

// interleave uses two other sessions between one's handshake and its first call.
func interleave() error {
	piped := overPipe("hello")
	older, err := connect(net.Dial)
	if err != nil {
		return err
	}
	defer older.Close()
	callByHand(older, "older")
	newer, err := connect(dial)
	if err != nil {
		return err
	}
	defer newer.Close()
	callByHand(older, "older")
	piped.Read(make([]byte, 5))
	return callByHand(newer, "newer")
}

// dawdle starts its handshake well after it has connected, as behind a slow proxy.
func dawdle() error {
	session, err := connect(func(network, to string) (net.Conn, error) {
		defer time.Sleep(1500 * time.Millisecond)
		return dial(network, to)
	})
	if err != nil {
		return err
	}
	defer session.Close()
	return callByHand(session, "dawdling")
}

func relay(request *http.Request, style string) error {
	switch style {
	case "fresh":
		return call(context.Background(), fresh, style, nil)
	case "large":
		return call(context.Background(), pooled, style, large)
	case "pipe":
		_, err := io.WriteString(overPipe(""), "GET /from/pipe HTTP/1.1\r\n\r\n")
		return err
	case "interleaved":
		return interleave()
	case "dawdling":
		return dawdle()
	case "spare":
		session, err := connect(dial)
		if err != nil {
			return err
		}
		spares <- session
	case "unknown-protocol":
		session, err := connect(dial)
		if err != nil {
			return err
		}
		defer session.Close()
		_, err = io.WriteString(session, "\x10\x0c\x00\x04MQTT\x04\x02\x00\x3c\x00\x00")
		return err
	case "preamble-alone":
		conn, err := dial("tcp", *upstream)
		if err != nil {
			return err
		}
		return conn.Close()
	case "worker":
		done := make(chan error)
		jobs <- func() { done <- call(request.Context(), pooled, style, nil) }
		return <-done
	}
	return call(context.Background(), pooled, style, nil)
}

func handle(writer http.ResponseWriter, request *http.Request) {
	path := request.URL.Path
	io.Copy(io.Discard, request.Body)
	switch {
	case strings.HasPrefix(path, "/via/"):
		if err := relay(request, strings.TrimPrefix(path, "/via/")); err != nil {
			http.Error(writer, err.Error(), http.StatusBadGateway)
			return
		}
	case path == "/from/large":
		writer.Write(large)
	case path == "/from/failing":
		writer.WriteHeader(http.StatusInternalServerError)
	case strings.HasPrefix(path, "/from/"):
		time.Sleep(2 * time.Millisecond) // so that the caller's requests overlap
	}
	io.WriteString(writer, "ok")
}

func main() {
	flag.Parse()
	pooled, fresh = newClient(false), newClient(true)
	for i := 0; i < 4; i++ {
		go func() {
			for job := range jobs {
				job()
			}
		}()
	}
	certificate, err := tls.LoadX509KeyPair(*pem, *pem)
	if err != nil {
		log.Fatal(err)
	}
	listener, err := net.Listen(networkOf(*listen), *listen)
	if err != nil {
		log.Fatal(err)
	}
	config := &tls.Config{Certificates: []tls.Certificate{certificate}}
	if *http2 {
		config.NextProtos = []string{"h2", "http/1.1"}
	}
	log.Fatal(http.Serve(tls.NewListener(hidingListener{listener}, config), http.HandlerFunc(handle)))
}
