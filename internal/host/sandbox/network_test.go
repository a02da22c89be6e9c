//go:build linux

package sandbox

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
)

func TestAClosedNetworkHoldsOnlyItsOwn(t *testing.T) {
	t.Parallel()
	network := closedNetwork(t, Options{})
	server, _ := greeter(t, nil, "server")
	// Another network may hand out the same port, so the names tell them apart.
	otherRun, _ := greeter(t, closedNetwork(t, Options{}), "other-run")
	conductor, _ := greeter(t, network, "conductor")

	wantOutput(t, nil, `"$SELF" dial `+server, "server")
	got := output(t, newBox(t, network, Contents{}), `"$SELF" dial `+conductor+" "+server+" "+otherRun)
	if !strings.HasPrefix(got, "conductor ") || strings.Contains(got, "server") || strings.Contains(got, "other-run") {
		t.Errorf("reached: %s", got)
	}
}

func TestADatabaseSocketIsOutOfReach(t *testing.T) {
	t.Parallel()
	root := tree(t, variables{"pg/bin/psql": "#!", "pg/lib/x": "", "pg/run/x": ""})
	listener, err := new(net.ListenConfig).Listen(t.Context(), "unix", root+"/pg/run/s")
	must(t, err)
	defer listener.Close()
	box := newBox(t, closedNetwork(t, Options{Hidden: []string{root + "/pg/run"}}), Contents{Environ: []string{systemPath + ":" + root + "/pg/bin"}})
	probe := "cd " + root + "/pg; ls bin; test -S run/s && echo socket"
	wantOutput(t, nil, probe, "psql socket")
	wantOutput(t, box, probe, "psql")
}

func TestABuildReachesMirrorsButNotTheServer(t *testing.T) {
	t.Parallel()
	proxy, _ := greeter(t, nil, "proxy")
	_, mirrorPort := greeter(t, nil, "mirror")
	inFile, _ := greeter(t, nil, "in-file")
	allowed, _ := greeter(t, nil, "allowed")
	server, serverPort := greeter(t, nil, "server")
	neighbour, _ := greeter(t, nil, "neighbour")
	network := closedNetwork(t, Options{ClosedPorts: []int{serverPort}, Lookup: lookupIn(variables{hostsVariable: allowed + ", " + server})})
	box := newBox(t, network, Contents{Environ: []string{
		systemPath, "https_proxy=" + proxy, fmt.Sprintf("GOPROXY=http://localhost:%d,direct", mirrorPort),
		"HOME=" + tree(t, variables{".npmrc": "registry=http://" + inFile + "/"}),
	}})
	egress, err := box.OpenEgress(t.Context(), Outlets{})
	must(t, err)
	defer egress.Close()

	probe := fmt.Sprintf(`"$SELF" dial %s localhost:%d %s %s %s %s`, proxy, mirrorPort, inFile, allowed, server, neighbour)
	wantOutput(t, nil, probe, "proxy mirror in-file allowed server neighbour")
	wantOutput(t, egress.Box, probe, "proxy mirror in-file allowed unreachable unreachable")
	wantOutput(t, box, probe, strings.TrimSpace(strings.Repeat("unreachable ", 6)))
	if advice := egress.Advice(""); !strings.Contains(advice, "refused a connection to "+server) {
		t.Errorf("advice: %s", advice)
	}
}

func TestABuildConnectsByName(t *testing.T) {
	t.Parallel()
	_, port := greeter(t, nil, "mirror")
	box := newBox(t, closedNetwork(t, Options{Lookup: lookupIn(variables{hostsVariable: fmt.Sprint("mirror.test:", port)})}), Contents{})
	egress, err := box.OpenEgress(t.Context(), Outlets{})
	must(t, err)
	defer egress.Close()
	// No name but localhost is sure to resolve to this machine, so the test's name stands for it.
	standIn, err := egress.names.standIn(context.Background(), "localhost")
	must(t, err)
	egress.names.mu.Lock()
	egress.names.addresses["mirror.test"] = standIn
	egress.names.mu.Unlock()

	probe := fmt.Sprintf(`getent ahostsv4 mirror.test | head -1 | cut -d' ' -f1; "$SELF" dial mirror.test:%d`, port)
	wantOutput(t, egress.Box, probe, standIn.String()+" unreachable")
	if advice := egress.Advice(""); !strings.Contains(advice, fmt.Sprint("localhost:", port)) {
		t.Errorf("a name that leads to this machine was not refused as such: %s", advice)
	}

	named, err := box.OpenEgress(t.Context(), Outlets{Settings: []string{fmt.Sprint("http://localhost:", port)}})
	must(t, err)
	defer named.Close()
	standIn, err = named.names.standIn(context.Background(), "localhost")
	must(t, err)
	wantOutput(t, named.Box, fmt.Sprintf(`"$SELF" dial %s:%d`, standIn, port), "mirror")
}

func TestWhereABuildMayConnect(t *testing.T) {
	s := &Sandbox{closedPorts: []int{8080}}
	for _, c := range []struct {
		target      string
		named, want bool
	}{
		{"203.0.113.7:443", false, true},
		{"[2001:db8::7]:22", false, true},
		{"203.0.113.7:5432", false, false},
		{"203.0.113.7:8080", true, true},
		{"127.0.0.9:443", false, false},
		{"[::ffff:127.0.0.1]:80", false, false},
		{"0.0.0.0:80", false, false},
		{"[::1]:3128", true, true},
		{"[::1]:8080", true, false},
		{"169.254.7.7:80", false, false},
		{"[fe80::7%lo]:80", false, false},
	} {
		if got := s.permits(netip.MustParseAddrPort(c.target), c.named); got != c.want {
			t.Errorf("permits(%s, named: %t) = %t", c.target, c.named, got)
		}
	}
}

func TestASharedNetworkReachesTheTarget(t *testing.T) {
	t.Parallel()
	target, _ := greeter(t, nil, "target")
	server, port := greeter(t, nil, "server")
	network, err := unopened(t, Options{ClosedPorts: []int{port}}).ShareNetwork(t.Context())
	must(t, err)
	defer network.Close()
	network.Allow("http://" + target + "/api")
	conductor, _ := greeter(t, network, "conductor")

	probe, open := `"$SELF" dial `+target+" "+conductor+" "+server, "target conductor server"
	wantOutput(t, nil, probe, open)
	want := "target conductor unreachable"
	const firstWithPorts = 4
	if version, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, 0, 0, unix.LANDLOCK_CREATE_RULESET_VERSION); errno != 0 || version < firstWithPorts {
		want = open
	}
	wantOutput(t, newBox(t, network, Contents{}), probe, want)
}
