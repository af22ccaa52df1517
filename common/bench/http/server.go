// Go's net/http server for `make compare-http`; see server.cpp and bodies.hpp.
package main

import (
	"fmt"
	"log"
	"net"
	"net/http"
	"strconv"
)

func compute(steps int) uint64 {
	state := uint64(1)
	for step := 0; step < steps; step++ {
		state ^= state << 13
		state ^= state >> 7
		state ^= state << 17
	}
	return state
}

func main() {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("listening on", listener.Addr())
	contentType, body := []string{"text/plain; charset=utf-8"}, []byte("Hello, world!\n")
	log.Fatal(http.Serve(listener, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header()["Content-Type"] = contentType
		if r.URL.Path == "/plain" {
			w.Write(body)
			return
		}
		steps, _ := strconv.Atoi(r.URL.Path[len("/compute/"):])
		fmt.Fprint(w, compute(steps))
	})))
}
