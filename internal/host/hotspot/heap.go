package hotspot

import (
	"context"
	"errors"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

var (
	heapTotal   = regexp.MustCompile(`(?m)^Total\s+\d+\s+(\d+)`)
	heapAddress = regexp.MustCompile(`0x[0-9a-f]{8,16}`)
)

// LiveBytes collects the garbage, and weighs what is left.
func (j JVM) LiveBytes(ctx context.Context) (int64, error) {
	histogram, err := j.Ask(ctx, "inspectheap", "-live")
	if err != nil {
		return 0, err
	}
	total := heapTotal.FindStringSubmatch(histogram[max(len(histogram)-200, 0):])
	if total == nil {
		return 0, errors.New("the JVM did not weigh its heap")
	}
	return strconv.ParseInt(total[1], 10, 64)
}

// ResidentHeap is how much of the process's resident memory is its heap, in use or not. It needs
// Linux, and a collector that tells its addresses.
func (j JVM) ResidentHeap(ctx context.Context) (uint64, error) {
	info, err := j.Ask(ctx, "jcmd", "GC.heap_info")
	if err != nil {
		return 0, err
	}
	info, _, _ = strings.Cut(info, "Metaspace")
	var addresses []uint64
	for _, text := range heapAddress.FindAllString(info, -1) {
		address, _ := strconv.ParseUint(text, 0, 64)
		addresses = append(addresses, address)
	}
	if len(addresses) == 0 {
		return 0, errors.New("the JVM did not say where its heap is")
	}
	return residentBetween(j.PID, slices.Min(addresses), slices.Max(addresses))
}
