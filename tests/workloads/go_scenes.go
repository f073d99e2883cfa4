// Spends time on each of the stacks that Go's runtime switches between: go_scenes MILLISECONDS
package main

/*
void calledBack(void);
static volatile long sink;
__attribute__((noinline)) static void c_leaf(void) { for (long i = 0; i < 1000000; i++) sink += i; }
__attribute__((noinline)) static void c_caller(void) { calledBack(); sink++; }
*/
import "C"

import (
	"os"
	"runtime"
	"strconv"
	"syscall"
	"time"
)

var sink int
var kept [][]*int

// A timer's sample lands just after a slow instruction. With two divisions, that is inside this line on any processor.
func inlinedLeaf(i int) {
	sink += i * i / (i&7 + 1) / (sink&7 + 1) // the inlined line
}

//go:noinline
func spin() {
	for i := 0; i < 100000; i++ {
		inlinedLeaf(i) // the call's line
	}
}

//go:noinline
func inC() { C.c_leaf() }

//export calledBack
func calledBack() { spin() }

//go:noinline
func throughC() { C.c_caller() }

//go:noinline
func inClock() {
	for i := 0; i < 10000; i++ {
		sink += time.Now().Nanosecond()
	}
}

//go:noinline
func inCollector() {
	kept = append(kept[:len(kept)%50], make([]*int, 50000))
	runtime.GC()
}

//go:noinline
func descend(depth int) {
	var room [100]int
	room[depth%100] = sink
	if depth > 0 {
		descend(depth - 1)
	} else {
		spin()
	}
	sink += room[sink&63]
}

//go:noinline
func deep() { descend(60) }

func cpuMilliseconds() int64 {
	var usage syscall.Rusage
	syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
	return (usage.Utime.Nano() + usage.Stime.Nano()) / 1e6
}

func main() {
	milliseconds, _ := strconv.ParseInt(os.Args[1], 10, 64)
	for _, scene := range []func(){spin, inC, throughC, inClock, inCollector, deep} {
		for end := cpuMilliseconds() + milliseconds; cpuMilliseconds() < end; {
			scene()
		}
	}
}
