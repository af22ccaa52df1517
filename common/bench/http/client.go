// Usage: http_client_go URL SECONDS
// Go's net/http client for `make compare-http`; see clients.cpp.
package main

import (
	"bytes"
	"fmt"
	"log"
	"net/http"
	"os"
	"sync"
	"sync/atomic"
	"time"
)

const atOnce = 16

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

// The body goes to a buffer that is used again, which is faster than io.ReadAll.
func fetch(client *http.Client, url string, body *bytes.Buffer) {
	response := must(client.Get(url))
	defer response.Body.Close()
	body.Reset()
	must(body.ReadFrom(response.Body))
	if response.StatusCode != http.StatusOK || string(body.Bytes()) != "Hello, world!\n" {
		log.Fatal("a result was wrong")
	}
}

func main() {
	url, length := os.Args[1], must(time.ParseDuration(os.Args[2]+"s"))
	// The same limits as fibloop's client has by default.
	transport := &http.Transport{MaxConnsPerHost: atOnce, MaxIdleConnsPerHost: atOnce}
	client := &http.Client{Timeout: 30 * time.Second, Transport: transport}

	start := time.Now()
	var replies atomic.Int64
	var group sync.WaitGroup
	group.Add(atOnce)
	for i := 0; i < atOnce; i++ {
		go func() {
			defer group.Done()
			for body := new(bytes.Buffer); time.Since(start) < length; replies.Add(1) {
				fetch(client, url, body)
			}
		}()
	}
	group.Wait()
	fmt.Println("rate:", float64(replies.Load())/time.Since(start).Seconds())
}
