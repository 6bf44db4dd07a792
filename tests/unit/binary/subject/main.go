// The program that the tests inspect. It calls itself once over loopback, from its first thread.
// With an argument, it prints the offsets and sizes of fields from its own DWARF instead.
package main

import (
	"context"
	"debug/dwarf"
	"debug/elf"
	"fmt"
	"log"
	"net"
	"net/http"
	"os"
	"runtime"
	"time"
)

func init() {
	runtime.LockOSThread()
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

var structures = map[string]bool{
	"runtime.g": true, "runtime.p": true, "runtime.stack": true, "bufio.Writer": true,
	"net.netFD": true, "internal/poll.FD": true,
	"context.valueCtx": true, "context.cancelCtx": true, "context.timerCtx": true,
	"net/http.Request": true, "net/http.persistConn": true, "net/http.transportRequest": true,
}

func printFields() {
	file, err := elf.Open("/proc/self/exe")
	check(err)
	data, err := file.DWARF()
	check(err)
	for reader := data.Reader(); ; {
		entry, err := reader.Next()
		check(err)
		if entry == nil {
			return
		}
		name, _ := entry.Val(dwarf.AttrName).(string)
		if entry.Tag != dwarf.TagStructType || !structures[name] {
			continue
		}
		structure, err := data.Type(entry.Offset)
		check(err)
		for _, field := range structure.(*dwarf.StructType).Field {
			fmt.Printf("%s.%s %d\n", name, field.Name, field.ByteOffset)
			fmt.Printf("%s.%s.size %d\n", name, field.Name, field.Type.Size())
		}
	}
}

func callSelf() {
	listener, err := net.Listen("tcp4", "127.0.0.1:0")
	check(err)
	go http.Serve(listener, http.NotFoundHandler())

	cancelled, cancel := context.WithCancel(context.Background())
	cancel()
	live, stop := context.WithCancel(context.Background())
	defer stop()
	timed, stopTimer := context.WithTimeout(live, time.Hour)
	defer stopTimer()
	ctx := context.WithValue(timed, http.ServerContextKey, cancelled)

	request, err := http.NewRequestWithContext(ctx, "PATCH", "http://"+listener.Addr().String(), nil)
	check(err)
	_, err = new(http.Transport).RoundTrip(request)
	check(err)
}

func main() {
	if len(os.Args) > 1 {
		printFields()
	} else {
		callSelf()
	}
}
