// Go's net/http client for `make compare-http`; see client_job.hpp.
package main

import (
	"bytes"
	"context"
	"fmt"
	"log"
	"net"
	"net/http"
	"net/url"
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
func fetchOnce(client *http.Client, target string, upload []byte, body *bytes.Buffer) int {
	var response *http.Response
	if upload == nil {
		response = must(client.Get(target))
	} else {
		response = must(client.Do(must(http.NewRequest("PUT", target, bytes.NewReader(upload)))))
	}
	defer response.Body.Close()
	body.Reset()
	must(body.ReadFrom(response.Body))
	return response.StatusCode
}

func main() {
	if len(os.Args) != 4 && len(os.Args) != 6 {
		log.Fatal("give URL SECONDS REPLY_FILE [upload FILE | proxy URL | unix PATH]")
	}
	target := os.Args[1]
	length := must(time.ParseDuration(os.Args[2] + "s"))
	reply := must(os.ReadFile(os.Args[3]))

	// The same limits as fibloop's client has by default.
	transport := &http.Transport{MaxConnsPerHost: atOnce, MaxIdleConnsPerHost: atOnce}
	client := &http.Client{Timeout: 30 * time.Second, Transport: transport}
	var upload []byte
	if len(os.Args) == 6 {
		switch value := os.Args[5]; os.Args[4] {
		case "upload":
			upload = must(os.ReadFile(value))
		case "proxy":
			transport.Proxy = http.ProxyURL(must(url.Parse(value)))
		case "unix":
			transport.DialContext = func(context.Context, string, string) (net.Conn, error) {
				return net.Dial("unix", value)
			}
		}
	}

	start := time.Now()
	var replies atomic.Int64
	var group sync.WaitGroup
	for i := 0; i < atOnce; i++ {
		group.Add(1)
		go func() {
			defer group.Done()
			var body bytes.Buffer
			for time.Since(start) < length {
				status := fetchOnce(client, target, upload, &body)
				if status != http.StatusOK || !bytes.Equal(body.Bytes(), reply) {
					log.Fatal("wrong reply")
				}
				replies.Add(1)
			}
		}()
	}
	group.Wait()
	fmt.Println("replies a second:", float64(replies.Load())/time.Since(start).Seconds())
}
