// Go's net/http for `make compare-http`, as a server or as a client; see contender.cpp.
// Usage: http_go serve, or http_go fetch URL SECONDS
package main

import (
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"sync"
	"sync/atomic"
	"time"
)

const shortBody = "Hello, world!\n"
const fetchers = 16

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func serve() {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(err)
	fmt.Println("listening on", listener.Addr())
	contentType, body := []string{"text/plain; charset=utf-8"}, []byte(shortBody)
	log.Fatal(http.Serve(listener, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header()["Content-Type"] = contentType
		w.Write(body)
	})))
}

func fetchOnce(client *http.Client, url string) {
	response, err := client.Get(url)
	check(err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	check(err)
	if response.StatusCode != http.StatusOK || string(body) != shortBody {
		log.Fatal("wrong reply")
	}
}

func fetch(url string, length time.Duration) {
	// The same limits as fibloop's client has by default.
	client := &http.Client{
		Timeout:   30 * time.Second,
		Transport: &http.Transport{MaxConnsPerHost: fetchers, MaxIdleConnsPerHost: fetchers},
	}
	start := time.Now()
	var replies atomic.Int64
	var group sync.WaitGroup
	for i := 0; i < fetchers; i++ {
		group.Add(1)
		go func() {
			defer group.Done()
			for time.Since(start) < length {
				fetchOnce(client, url)
				replies.Add(1)
			}
		}()
	}
	group.Wait()
	fmt.Println("replies a second:", float64(replies.Load())/time.Since(start).Seconds())
}

func main() {
	switch {
	case len(os.Args) == 2 && os.Args[1] == "serve":
		serve()
	case len(os.Args) == 4 && os.Args[1] == "fetch":
		length, err := time.ParseDuration(os.Args[3] + "s")
		check(err)
		fetch(os.Args[2], length)
	default:
		log.Fatal("give serve, or fetch URL SECONDS")
	}
}
