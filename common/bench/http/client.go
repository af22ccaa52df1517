// Go's net/http client for `make compare-http`; see client.cpp.
package main

import (
	"fmt"
	"io"
	"log"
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
	if len(os.Args) != 3 {
		log.Fatal("give URL SECONDS")
	}
	length, err := time.ParseDuration(os.Args[2] + "s")
	check(err)
	fetch(os.Args[1], length)
}
