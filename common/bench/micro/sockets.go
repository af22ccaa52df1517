// Usage: sockets lines|udp|unix SIZE
// Prints the seconds that one line or one round trip takes Go, once warm, on one thread.
// sockets.cpp describes the same three loads.
package main

import (
	"bufio"
	"bytes"
	"fmt"
	"net"
	"os"
	"runtime"
	"strconv"
	"strings"
	"time"
)

// A batch does some operations, and returns how many.
type batch func() int

var line string // Global, so that each line really becomes a string.

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func unixPair() (net.Conn, net.Conn) {
	listener := must(net.Listen("unix", fmt.Sprintf("@fibloop-microbench-%d", os.Getpid())))
	defer listener.Close()
	return must(net.Dial("unix", listener.Addr().String())), must(listener.Accept())
}

func lines(size int) batch {
	count := 4_000_000 / size
	text := bytes.Repeat([]byte(strings.Repeat("x", size-2)+"\r\n"), count)
	near, far := unixPair()
	scanner := bufio.NewScanner(near)
	scanner.Buffer(make([]byte, 65536), 65536)
	return func() int {
		go func() { must(far.Write(text)) }()
		for read := 0; read < count; read++ {
			scanner.Scan()
			if line = scanner.Text(); len(line) != size-2 {
				panic("a line is wrong")
			}
		}
		return count
	}
}

func trips(client net.Conn, size int) batch {
	const count = 1000
	message, answer := make([]byte, size), make([]byte, 65536)
	return func() int {
		for trip := 0; trip < count; trip++ {
			must(client.Write(message))
			if must(client.Read(answer)) != size {
				panic("an answer is wrong")
			}
		}
		return count
	}
}

func udp(size int) batch {
	server := must(net.ListenUDP("udp", &net.UDPAddr{IP: net.IPv4(127, 0, 0, 1)}))
	go func() {
		buffer := make([]byte, 65536)
		for {
			count, sender, err := server.ReadFromUDPAddrPort(buffer)
			must(server.WriteToUDPAddrPort(buffer[:must(count, err)], sender))
		}
	}()
	return trips(must(net.Dial("udp", server.LocalAddr().String())), size)
}

func unix(size int) batch {
	client, server := unixPair()
	go func() {
		buffer := make([]byte, 65536)
		for {
			must(server.Write(buffer[:must(server.Read(buffer))]))
		}
	}()
	return trips(client, size)
}

func main() {
	runtime.GOMAXPROCS(1)
	load := map[string]func(int) batch{"lines": lines, "udp": udp, "unix": unix}[os.Args[1]]
	run := load(must(strconv.Atoi(os.Args[2])))
	run()
	operations := 0
	start := time.Now()
	for time.Since(start) < 300*time.Millisecond {
		operations += run()
	}
	fmt.Println(time.Since(start).Seconds() / float64(operations))
}
