//go:build linux

package sandbox

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"strings"
	"testing"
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
	standIn, err := egress.gateway.names.standIn(context.Background(), "localhost")
	must(t, err)
	egress.gateway.names.mu.Lock()
	egress.gateway.names.addresses["mirror.test"] = standIn
	egress.gateway.names.mu.Unlock()

	probe := fmt.Sprintf(`getent ahostsv4 mirror.test | head -1 | cut -d' ' -f1; "$SELF" dial mirror.test:%d`, port)
	wantOutput(t, egress.Box, probe, standIn.String()+" unreachable")
	if advice := egress.Advice(""); !strings.Contains(advice, fmt.Sprint("localhost:", port)) {
		t.Errorf("a name that leads to this machine was not refused as such: %s", advice)
	}

	named, err := box.OpenEgress(t.Context(), Outlets{Settings: []string{fmt.Sprint("http://localhost:", port)}})
	must(t, err)
	defer named.Close()
	standIn, err = named.gateway.names.standIn(context.Background(), "localhost")
	must(t, err)
	wantOutput(t, named.Box, fmt.Sprintf(`"$SELF" dial %s:%d`, standIn, port), "mirror")
}

// The rule is judged as a function: nothing here is dialled.
func TestWhereABuildMayConnect(t *testing.T) {
	t.Parallel()
	own := []netip.Prefix{netip.MustParsePrefix("198.51.100.9/24"), netip.MustParsePrefix("2001:db8:1::9/64")}
	rule := egressRule{own: own, closedPorts: []int{8080}, public: true}
	for _, c := range []struct {
		targets            string
		unnamed, whenNamed bool
	}{
		{"203.0.113.7:443 198.51.100.10:80 172.32.0.1:9418 [2001:db8::7]:22 [64:ff9b::203.0.113.7]:443", true, true},
		{"203.0.113.7:5432 203.0.113.7:8080", false, true},
		{"10.1.2.3:443 172.31.0.1:80 192.168.1.1:22 [::ffff:10.1.2.3]:9418 [fd12::7]:443 [fec0::7]:443", false, true},
		{"100.64.0.1:443 198.19.0.1:80 240.0.0.1:80 192.0.0.7:80 0.1.2.3:80 224.0.0.1:80 169.254.7.7:80 [fe80::7%lo]:80", false, true},
		{"[64:ff9b::10.1.2.3]:443 [64:ff9b:1::1]:443 [2002:a01:203::1]:443 [::10.1.2.3]:443 [2001:db8:1::7]:443", false, true},
		{"127.0.0.9:443 [::ffff:127.0.0.1]:80 [::1]:3128 198.51.100.9:443", false, true},
		{"[::1]:8080 198.51.100.9:8080 0.0.0.0:80 [::]:80", false, false},
	} {
		for target := range strings.FieldsSeq(c.targets) {
			address := netip.MustParseAddrPort(target)
			if unnamed, named := rule.permits(address, false), rule.permits(address, true); unnamed != c.unnamed || named != c.whenNamed {
				t.Errorf("%s is permitted: %t, and when named: %t", target, unnamed, named)
			}
		}
	}
	if (egressRule{}).permits(netip.MustParseAddrPort("203.0.113.7:443"), false) {
		t.Error("k6 may reach a public address that is no target")
	}
}

func TestATargetNetworkReachesTheGrantedHostAlone(t *testing.T) {
	t.Parallel()
	target, _ := greeter(t, nil, "target")
	neighbour, _ := greeter(t, nil, "neighbour")
	server, port := greeter(t, nil, "server")
	network, err := unopened(t, Options{ClosedPorts: []int{port}}).NewTargetNetwork(t.Context())
	must(t, err)
	defer network.Close()
	network.Allow("http://" + target + "/api")
	network.Allow("http://" + server)
	probe := `"$SELF" dial ` + target + " " + neighbour + " " + server
	wantOutput(t, nil, probe, "target neighbour server")
	box := newBox(t, network, Contents{})
	wantOutput(t, box, probe, "target unreachable unreachable")

	conductor, _ := greeter(t, network, "conductor")
	wantOutput(t, box, `"$SELF" dial `+conductor, "conductor")
}
