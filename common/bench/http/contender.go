// Go's net/http server for `make compare-http`; see contender.cpp.
package main

import (
	"fmt"
	"log"
	"net"
	"net/http"
)

const shortBody = "Hello, world!\n"

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func main() {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(err)
	fmt.Println("listening on", listener.Addr())
	contentType, body := []string{"text/plain; charset=utf-8"}, []byte(shortBody)
	log.Fatal(http.Serve(listener, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header()["Content-Type"] = contentType
		w.Write(body)
	})))
}
