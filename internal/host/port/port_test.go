package port_test

import (
	"net"
	"testing"

	"github.com/loadgate/loadgate/internal/host/port"
)

// Among 500 ports picked by chance alone, about a dozen would repeat.
func TestNoPortIsGivenTwice(t *testing.T) {
	given := map[int]bool{}
	for range 500 {
		reserved, err := port.Reserve(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(reserved.Release)
		if given[reserved.Number] {
			t.Fatalf("%d was given twice", reserved.Number)
		}
		given[reserved.Number] = true
	}
}

func TestAReservedPortIsFreeToListenOn(t *testing.T) {
	reserved, err := port.Reserve(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	defer reserved.Release()
	listener, err := net.Listen("tcp", reserved.On("127.0.0.1"))
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	if reserved.Unused() {
		t.Error("a port with a listener counts as unused")
	}
}
