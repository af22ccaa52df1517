// Usage: micro_go JOB SECONDS
// Prints the operations a second of one job, once it is warm, on one thread. The C++ files beside
// this one describe the same jobs. Go's file calls simply block their thread.
package main

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"time"
)

const (
	operations = 10_000
	pieces     = 256
)

var (
	path  = filepath.Join(os.TempDir(), fmt.Sprint("fibloop-microbench-", os.Getpid()))
	piece = make([]byte, 65536)
	line  string // Global, so that each line really becomes a string.
)

func verify(right bool) {
	if !right {
		panic("a result was wrong")
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func verifyAndRemove(size int) {
	verify(must(os.Stat(path)).Size() == int64(size) && os.Remove(path) == nil)
}

// A batch does some operations, and returns how many.
type batch func() int

func turnover() int {
	var group sync.WaitGroup
	group.Add(operations)
	for started := 0; started < operations; started++ {
		go func() {
			runtime.Gosched()
			group.Done()
		}()
	}
	group.Wait()
	return operations
}

func channel() int {
	items := make(chan int, 1)
	go func() {
		for item := 0; item < operations; item++ {
			items <- item
		}
		close(items)
	}()
	sum := 0
	for item := range items {
		sum += item
	}
	verify(sum == operations*(operations-1)/2)
	return operations
}

func mutex() int {
	var lock sync.Mutex
	for turn := 0; turn < operations; turn++ {
		lock.Lock()
		runtime.Gosched()
		lock.Unlock()
	}
	return operations
}

func setUpLines() batch {
	const count, size = 40_000, 98
	text := bytes.Repeat([]byte(strings.Repeat("x", size)+"\r\n"), count)
	listener := must(net.Listen("unix", "@"+path))
	near, far := must(net.Dial("unix", "@"+path)), must(listener.Accept())
	scanner := bufio.NewScanner(near)
	scanner.Buffer(piece, len(piece))
	return func() int {
		go func() { must(far.Write(text)) }()
		for read := 0; read < count; read++ {
			scanner.Scan()
			line = scanner.Text()
			verify(len(line) == size)
		}
		return count
	}
}

func read() int {
	file := must(os.Open(path))
	defer file.Close()
	for count := 0; count < pieces; count++ {
		must(io.ReadFull(file, piece))
	}
	return pieces
}

func write() int {
	file := must(os.Create(path))
	for count := 0; count < pieces; count++ {
		must(file.Write(piece))
	}
	verify(file.Close() == nil)
	verifyAndRemove(pieces * len(piece))
	return pieces
}

func appendLines() int {
	const count, size = 1000, 128
	for done := 0; done < count; done++ {
		file := must(os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o666))
		must(file.Write(piece[:size]))
		verify(file.Close() == nil)
	}
	verifyAndRemove(count * size)
	return count
}

func setUp(job string) batch {
	switch job {
	case "lines":
		return setUpLines()
	case "read":
		verify(os.WriteFile(path, make([]byte, pieces*len(piece)), 0o666) == nil)
		return read
	}
	return map[string]batch{
		"turnover": turnover, "channel": channel, "mutex": mutex, "write": write, "append": appendLines,
	}[job]
}

func main() {
	runtime.GOMAXPROCS(1)
	defer os.Remove(path)
	run, length := setUp(os.Args[1]), must(time.ParseDuration(os.Args[2]+"s"))
	run()
	done, start := 0, time.Now()
	for time.Since(start) < length {
		done += run()
	}
	fmt.Println("rate:", float64(done)/time.Since(start).Seconds())
}
