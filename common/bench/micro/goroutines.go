// Usage: goroutines channel|mutex|turnover SIZE
// Prints the seconds that one operation takes Go, once warm, on one thread. coordination.cpp and
// fibers.cpp describe the same three loads.
package main

import (
	"fmt"
	"os"
	"runtime"
	"strconv"
	"sync"
	"time"
)

const operations = 100_000

func channel(capacity int) {
	items := make(chan int, capacity)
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
	if sum != operations*(operations-1)/2 {
		panic("an item was lost")
	}
}

// atOnce runs so many goroutines, and waits for them all.
func atOnce(count int, body func()) {
	var group sync.WaitGroup
	group.Add(count)
	for started := 0; started < count; started++ {
		go func() {
			body()
			group.Done()
		}()
	}
	group.Wait()
}

func mutex(count int) {
	var lock sync.Mutex
	atOnce(count, func() {
		for turn := 0; turn < operations/count; turn++ {
			lock.Lock()
			runtime.Gosched()
			lock.Unlock()
		}
	})
}

func turnover(alive int) {
	for round := 0; round < operations/alive; round++ {
		atOnce(alive, runtime.Gosched)
	}
}

func main() {
	runtime.GOMAXPROCS(1)
	load := map[string]func(int){"channel": channel, "mutex": mutex, "turnover": turnover}[os.Args[1]]
	size, err := strconv.Atoi(os.Args[2])
	if load == nil || err != nil {
		panic("give a load and a size")
	}
	load(size)
	const rounds = 3
	start := time.Now()
	for round := 0; round < rounds; round++ {
		load(size)
	}
	fmt.Println(time.Since(start).Seconds() / rounds / operations)
}
