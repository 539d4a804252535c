// The side of robfig/cron in the benchmark. side.h describes its arguments and output.
package main

import (
	"encoding/json"
	"fmt"
	"os"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/robfig/cron"
)

const (
	startOf2027  = 1798761600
	secondsAYear = 365 * 86400
	latenessStep = 50 * time.Microsecond
)

type figures map[string]any

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func processorTime() time.Duration {
	var usage syscall.Rusage
	syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// timeEach gives the lesser of elapsed and processor time, for each of count operations.
func timeEach(count int, operations func()) float64 {
	processor, start := processorTime(), time.Now()
	operations()
	spent := time.Since(start)
	if used := processorTime() - processor; used < spent {
		spent = used
	}
	return float64(spent) / float64(count)
}

func peakResidentBytes() (kibibytes int) {
	_, rest, _ := strings.Cut(string(must(os.ReadFile("/proc/self/status"))), "VmHWM:")
	must(fmt.Sscan(rest, &kibibytes))
	return kibibytes * 1024
}

// drawInstants gives the same instants as rota's side draws.
func drawInstants(count int, zone *time.Location) []time.Time {
	instants, random := make([]time.Time, count), int64(2027)
	for i := range instants {
		random = random * 48271 % 2147483647
		instants[i] = time.Unix(startOf2027+random%secondsAYear, 0).In(zone)
	}
	return instants
}

// The zone comes with each instant, as under cron.WithLocation. CRON_TZ= would load it each time.
func readCron(count int, arguments []string) figures {
	expressions := arguments[1:]
	schedules := make([]cron.Schedule, len(expressions))
	instants := drawInstants(count, must(time.LoadLocation(arguments[0])))
	work := int64(0)

	parse := timeEach(count, func() {
		for i := 0; i < count; i++ {
			schedules[i%len(expressions)] = must(cron.ParseStandard(expressions[i%len(expressions)]))
		}
	})
	next := timeEach(count, func() {
		for i, after := range instants {
			work += schedules[i%len(schedules)].Next(after).Unix()
		}
	})
	return figures{"parse": parse, "next": next, "work": work}
}

func p99(byLateness []uint32, total int64) time.Duration {
	step := 0
	for seen := int64(0); seen*100 < total*99; step++ {
		seen += int64(byLateness[step])
	}
	return time.Duration(step) * latenessStep
}

// A job is not told its slot, so it counts from the last whole second, which can only flatter it.
func fireEntries(count int, arguments []string) figures {
	wanted := uint32(must(strconv.Atoi(arguments[0])))
	byEntry, byLateness := make([]uint32, count), make([]uint32, time.Second/latenessStep)
	table := cron.New(cron.WithSeconds(), cron.WithLocation(time.UTC))
	work, done := int64(0), make(chan bool)

	for i := range byEntry {
		firings := &byEntry[i]
		must(table.AddFunc("* * * * * *", func() {
			step := time.Duration(time.Now().Nanosecond()) / latenessStep
			if atomic.AddUint32(firings, 1) > wanted {
				return
			}
			atomic.AddUint32(&byLateness[step], 1)
			if atomic.AddInt64(&work, 1) == int64(count)*int64(wanted) {
				close(done)
			}
		}))
	}
	processor := processorTime()
	table.Start()
	<-done
	cpu := float64(processorTime()-processor) / float64(work)
	return figures{
		"cpu": cpu, "p99": p99(byLateness, work), "resident": peakResidentBytes(), "work": work,
	}
}

func main() {
	workloads := map[string]func(int, []string) figures{"cron": readCron, "entries": fireEntries}
	count, passes := must(strconv.Atoi(os.Args[2])), must(strconv.Atoi(os.Args[3]))
	for pass := 0; pass < passes; pass++ {
		fmt.Println(string(must(json.Marshal(workloads[os.Args[1]](count, os.Args[4:])))))
	}
}
