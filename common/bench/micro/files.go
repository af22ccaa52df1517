// Usage: files read|write|append|child SIZE
// Prints the seconds that one piece, one append or one child takes Go, once warm. Go's file calls
// simply block their thread. files.cpp describes the same loads.
package main

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"time"
)

const fileSize = 16 << 20

var path = filepath.Join(os.TempDir(), fmt.Sprint("fibloop-microbench-", os.Getpid()))

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func expectSize(size int) {
	if must(os.Stat(path)).Size() != int64(size) {
		panic("a file has the wrong size")
	}
	check(os.Remove(path))
}

// Each load does a batch of operations, and returns how many.

func read(piece []byte) int {
	file := must(os.Open(path))
	defer file.Close()
	for done := 0; done < fileSize; done += len(piece) {
		must(io.ReadFull(file, piece))
	}
	return fileSize / len(piece)
}

func write(piece []byte) int {
	file := must(os.Create(path))
	buffered := bufio.NewWriterSize(file, 65536)
	for done := 0; done < fileSize; done += len(piece) {
		must(buffered.Write(piece))
	}
	check(buffered.Flush())
	check(file.Close())
	expectSize(fileSize)
	return fileSize / len(piece)
}

func appendLines(line []byte) int {
	const count = 1000
	for done := 0; done < count; done++ {
		file := must(os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o666))
		must(file.Write(line))
		check(file.Close())
	}
	expectSize(count * len(line))
	return count
}

func child([]byte) int {
	command := exec.Command("printenv", "GREETING")
	command.Dir = "/"
	command.Env = append(os.Environ(), "GREETING=hello")
	if string(must(command.Output())) != "hello\n" {
		panic("the child printed something else")
	}
	return 1
}

func main() {
	loads := map[string]func([]byte) int{"read": read, "write": write, "append": appendLines, "child": child}
	run, piece := loads[os.Args[1]], make([]byte, must(strconv.Atoi(os.Args[2])))
	if os.Args[1] == "read" {
		check(os.WriteFile(path, make([]byte, fileSize), 0o666))
		defer os.Remove(path)
	}
	run(piece)
	operations := 0
	start := time.Now()
	for time.Since(start) < 200*time.Millisecond {
		operations += run(piece)
	}
	fmt.Println(time.Since(start).Seconds() / float64(operations))
}
