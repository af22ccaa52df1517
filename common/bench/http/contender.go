// Go's net/http server for `make compare-http`; see contender.cpp.
package main

import (
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"sync"
)

const shortBody = "Hello, world!\n"

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

// The channel of each client of /events.
var subscribers sync.Map

func subscribe(w http.ResponseWriter, r *http.Request) {
	events := make(chan []byte, 256)
	subscribers.Store(events, nil)
	defer subscribers.Delete(events)
	w.Header().Set("Content-Type", "text/event-stream")
	for event := []byte(":\n\n"); ; {
		w.Write(event)
		if len(events) == 0 {
			w.(http.Flusher).Flush()
		}
		select {
		case event = <-events:
		case <-r.Context().Done():
			return
		}
	}
}

func publish(r *http.Request) {
	text, _ := io.ReadAll(r.Body)
	event := []byte("data: " + string(text) + "\n\n")
	subscribers.Range(func(events, _ any) bool {
		select {
		case events.(chan []byte) <- event:
		default: // It has left, or lags.
		}
		return true
	})
}

func main() {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(err)
	fmt.Println("listening on", listener.Addr())
	contentType, body := []string{"text/plain; charset=utf-8"}, []byte(shortBody)
	log.Fatal(http.Serve(listener, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header()["Content-Type"] = contentType
		switch {
		case r.URL.Path == "/form":
			io.WriteString(w, r.PostFormValue("field9"))
		case r.URL.Path != "/events":
			w.Write(body)
		case r.Method == "GET":
			subscribe(w, r)
		default:
			publish(r)
			w.Write(body)
		}
	})))
}
