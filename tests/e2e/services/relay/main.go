// Relay answers /via/STYLE by calling its upstream's /from/STYLE, in each of the ways that Go
// programs make calls. It answers any other path itself. It compiles with Go 1.16 and later.
package main

import (
	"flag"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"
)

var (
	listen       = flag.String("listen", "", "TCP address to serve")
	listenUnix   = flag.String("listen-unix", "", "Unix socket to serve")
	upstream     = flag.String("upstream", "", "TCP address to call")
	upstreamUnix = flag.String("upstream-unix", "", "Unix socket to call")
)

func handle(w http.ResponseWriter, r *http.Request) {
	path := r.URL.Path
	io.Copy(io.Discard, r.Body)
	switch {
	case strings.HasPrefix(path, "/via/"):
		name := strings.TrimPrefix(path, "/via/")
		style, found := styles[name]
		if !found {
			style = styles["plain"]
		}
		if err := style(w, r, "/from/"+name); err != nil {
			http.Error(w, err.Error(), http.StatusBadGateway)
			return
		}
	case strings.HasPrefix(path, "/from/"):
		time.Sleep(2 * time.Millisecond) // so that the caller's requests overlap
	case strings.HasPrefix(path, "/missing/"):
		w.WriteHeader(http.StatusNotFound)
	case path == "/drain":
		detachedCalls.Wait()
	}
	io.WriteString(w, "ok")
}

// tick is a background job: twenty calls after each SIGUSR1.
func tick(signals <-chan os.Signal) {
	for range signals {
		ticker := time.NewTicker(3 * time.Millisecond)
		for i := 0; i < 20; i++ {
			<-ticker.C
			if err := call(nil, pooled, "/from/ticker"); err != nil {
				log.Fatal(err)
			}
		}
		ticker.Stop()
		fmt.Println("ticked")
	}
}

func serve(network, address string) {
	listener, err := net.Listen(network, address)
	if err != nil {
		log.Fatal(err)
	}
	log.Fatal(http.Serve(listener, http.HandlerFunc(handle)))
}

func main() {
	flag.Parse()
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGUSR1)
	go tick(signals)
	for i := 0; i < 4; i++ {
		go work(poolJobs)
	}
	if *listenUnix != "" {
		go serve("unix", *listenUnix)
	}
	serve("tcp", *listen)
}
