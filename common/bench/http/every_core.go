// Go's net/http on every core, with a handler that computes; see every_core.cpp.
package main

import (
	"fmt"
	"log"
	"net"
	"net/http"
	"strconv"
)

func xorshift(steps int) uint64 {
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
	log.Fatal(http.Serve(listener, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		steps, _ := strconv.Atoi(r.URL.Path[1:])
		fmt.Fprint(w, xorshift(steps))
	})))
}
