// Go: a goroutine per connection. Its scheduler preempts, so heavy requests need no pool.
package main

import (
	"bytes"
	"flag"
	"fmt"
	"log"
	"net"
	"strconv"
)

const maxN = 45

func fibonacci(n uint64) uint64 {
	if n < 2 {
		return n
	}
	return fibonacci(n-1) + fibonacci(n-2)
}

func appendReply(replies, line []byte) []byte {
	line = bytes.TrimSpace(line)
	if len(line) == 0 {
		return replies
	}
	n, err := strconv.ParseUint(string(line), 10, 64)
	if err != nil || n > maxN {
		return append(replies, "error: send a number from 0 to 45\n"...)
	}
	return append(strconv.AppendUint(replies, fibonacci(n), 10), '\n')
}

// serve answers each read with one write. A line that fills the buffer ends the connection.
func serve(client net.Conn) {
	defer client.Close()
	buffer := make([]byte, 1024)
	var replies []byte
	for held := 0; held < len(buffer); {
		count, readError := client.Read(buffer[held:])
		rest := buffer[:held+count]
		replies = replies[:0]
		for end := bytes.IndexByte(rest, '\n'); end >= 0; end = bytes.IndexByte(rest, '\n') {
			replies, rest = appendReply(replies, rest[:end]), rest[end+1:]
		}
		if readError != nil {
			replies = appendReply(replies, rest)
		}
		held = copy(buffer, rest)
		if _, err := client.Write(replies); err != nil || readError != nil {
			return
		}
	}
}

func main() {
	port := flag.Int("port", 12021, "port to listen on; 0 picks a free one")
	flag.Parse()
	listener, err := net.Listen("tcp", fmt.Sprintf("127.0.0.1:%d", *port))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("listening on", listener.Addr())
	for {
		client, err := listener.Accept() // Go sets TCP_NODELAY itself.
		if err != nil {
			log.Fatal(err)
		}
		go serve(client)
	}
}
