package main

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"time"
)

// A style makes one call to path on behalf of r.
type style func(w http.ResponseWriter, r *http.Request, path string) error

var styles = map[string]style{
	"plain":        through(pooled),
	"timeout":      through(&http.Client{Transport: pooled.Transport, Timeout: time.Hour}),
	"unpooled":     through(&http.Client{Transport: &http.Transport{DisableKeepAlives: true}}),
	"wrapped-conn": through(clientDialing(dialWrapped)),
	"unix":         through(clientDialing(dialUnix)),
	"raw":          callByHand,
	"context": func(_ http.ResponseWriter, r *http.Request, path string) error {
		return call(r.Context(), pooled, path)
	},
	"flushed": func(w http.ResponseWriter, _ *http.Request, path string) error {
		w.(http.Flusher).Flush()
		return call(nil, pooled, path)
	},
	"child": func(_ http.ResponseWriter, _ *http.Request, path string) error {
		return callInChild(nil, path)
	},
	"child-context": func(_ http.ResponseWriter, r *http.Request, path string) error {
		return callInChild(r.Context(), path)
	},
	"child-derived": func(_ http.ResponseWriter, r *http.Request, path string) error {
		ctx, cancel := context.WithTimeout(context.WithValue(r.Context(), key("a"), r), time.Hour)
		defer cancel()
		return callInChild(context.WithValue(ctx, key("b"), path), path)
	},
	"pool": func(_ http.ResponseWriter, _ *http.Request, path string) error {
		return submit(nil, poolJobs, path)
	},
	"pool-context": func(_ http.ResponseWriter, r *http.Request, path string) error {
		return submit(r.Context(), poolJobs, path)
	},
	"deep-stack":       callFromDeepStack,
	"lazy-first":       callInLazyWorker,
	"lazy":             callInLazyWorker,
	"detached":         callAfterResponse(false),
	"detached-context": callAfterResponse(true),
}

type key string

var pooled = clientDialing(nil)

func clientDialing(dial func(context.Context, string, string) (net.Conn, error)) *http.Client {
	return &http.Client{Transport: &http.Transport{DialContext: dial, MaxIdleConnsPerHost: 64}}
}

// countingConn hides the *net.TCPConn, as metrics and tracing libraries do.
type countingConn struct {
	written int
	net.Conn
}

func (c *countingConn) Write(data []byte) (int, error) {
	c.written += len(data)
	return c.Conn.Write(data)
}

func dialWrapped(_ context.Context, network, address string) (net.Conn, error) {
	conn, err := net.Dial(network, address)
	if err != nil {
		return nil, err
	}
	return &countingConn{Conn: conn}, nil
}

func dialUnix(context.Context, string, string) (net.Conn, error) {
	return net.Dial("unix", *upstreamUnix)
}

func consume(response *http.Response, err error) error {
	if err != nil {
		return err
	}
	defer response.Body.Close()
	_, err = io.Copy(io.Discard, response.Body)
	return err
}

// call sends a request that carries ctx, if there is one.
func call(ctx context.Context, client *http.Client, path string) error {
	request, err := http.NewRequest("GET", "http://"+*upstream+path, nil)
	if err != nil {
		return err
	}
	if ctx != nil {
		request = request.WithContext(ctx)
	}
	return consume(client.Do(request))
}

func through(client *http.Client) style {
	return func(_ http.ResponseWriter, _ *http.Request, path string) error {
		return call(nil, client, path)
	}
}

func callByHand(_ http.ResponseWriter, _ *http.Request, path string) error {
	conn, err := net.Dial("tcp", *upstream)
	if err != nil {
		return err
	}
	defer conn.Close()
	fmt.Fprintf(conn, "GET %s HTTP/1.1\r\nHost: %s\r\n\r\n", path, *upstream)
	return consume(http.ReadResponse(bufio.NewReader(conn), nil))
}

func callInChild(ctx context.Context, path string) error {
	done := make(chan error)
	go func() { done <- call(ctx, pooled, path) }()
	return <-done
}

var deepCalls uint32

// callFromDeepStack starts each call a little deeper in a new stack, so that the stack has to
// grow at one function of the client after another.
func callFromDeepStack(_ http.ResponseWriter, r *http.Request, path string) error {
	var descend func(depth uint32) error
	descend = func(depth uint32) error {
		if depth == 0 {
			return call(r.Context(), pooled, path)
		}
		return descend(depth - 1)
	}
	done := make(chan error)
	go func() { done <- descend(atomic.AddUint32(&deepCalls, 1) % 128) }()
	return <-done
}

var (
	poolJobs   = make(chan func())
	lazyJobs   = make(chan func())
	lazyWorker sync.Once
)

func work(jobs <-chan func()) {
	for job := range jobs {
		job()
	}
}

func submit(ctx context.Context, jobs chan<- func(), path string) error {
	done := make(chan error)
	jobs <- func() { done <- call(ctx, pooled, path) }
	return <-done
}

func callInLazyWorker(_ http.ResponseWriter, _ *http.Request, path string) error {
	lazyWorker.Do(func() { go work(lazyJobs) })
	return submit(nil, lazyJobs, path)
}

// withoutCancel keeps a context's values after its request has ended.
type withoutCancel struct{ context.Context }

func (withoutCancel) Done() <-chan struct{} { return nil }
func (withoutCancel) Err() error            { return nil }

var detachedCalls sync.WaitGroup

func callAfterResponse(keepsContext bool) style {
	return func(_ http.ResponseWriter, r *http.Request, path string) error {
		var kept context.Context
		if keepsContext {
			kept = withoutCancel{r.Context()}
		}
		ended := r.Context().Done()
		detachedCalls.Add(1)
		go func() {
			defer detachedCalls.Done()
			<-ended
			time.Sleep(5 * time.Millisecond) // by now the connection often has another request
			if err := call(kept, pooled, path); err != nil {
				log.Fatal(err)
			}
		}()
		return nil
	}
}
