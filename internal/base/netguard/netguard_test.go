package netguard

import (
	"errors"
	"net"
	"net/netip"
	"strings"
	"testing"
)

func TestClassify(t *testing.T) {
	for class, addrs := range map[addrClass]string{
		public:        "1.1.1.1 9.255.255.255 11.0.0.0 100.63.255.255 100.128.0.0 172.15.255.255 172.32.0.0 198.20.0.0 223.255.255.255 2001:200::1 2606:4700::1",
		unspecified:   "0.0.0.0 ::",
		loopback:      "127.0.0.1 127.255.255.255 ::1",
		private:       "10.0.0.1 172.16.0.0 172.31.255.255 192.168.1.1 fc00::1 fdff::1 fec0::1",
		linkLocal:     "169.254.0.1 fe80::1 febf::1",
		cgnat:         "100.64.0.0 100.127.255.255",
		multicast:     "224.0.0.1 239.255.255.255 ff02::1",
		documentation: "192.0.2.1 198.51.100.1 203.0.113.1 2001:db8::1 3fff::1",
		benchmarking:  "198.18.0.0 198.19.255.255 2001:2::1",
		reserved:      "0.0.0.1 192.0.0.8 240.0.0.1 255.255.255.255 100::1 2001:10::1 5f00::1 ::ffff:0:a00:1",
		mapped:        "::ffff:127.0.0.1 ::ffff:1.1.1.1",
		compatible:    "::10.0.0.1",
		nat64:         "64:ff9b::a00:1 64:ff9b:1::1",
		sixToFour:     "2002:a00:1:: 192.88.99.1",
		teredo:        "2001:0:1::1",
		zoned:         "fe80::1%eth0 2606:4700::1%eth0",
	} {
		for _, addr := range strings.Fields(addrs) {
			if got := classify(netip.MustParseAddr(addr)); got != class {
				t.Errorf("%s is %s, want %s", addr, got, class)
			}
		}
	}
	if got := classify(netip.Addr{}); got != invalid {
		t.Errorf("the zero address is %s", got)
	}
}

func classOf(err error) addrClass {
	if blocked, ok := errors.AsType[*BlockedError](err); ok {
		return blocked.class
	}
	if err != nil {
		return addrClass(err.Error())
	}
	return public
}

func TestCheck(t *testing.T) {
	d := Dialer{Allow: []netip.Prefix{netip.MustParsePrefix("10.1.0.0/16"), netip.MustParsePrefix("fe80::/10")}}
	for host, want := range map[string]addrClass{
		"1.1.1.1": public, "10.1.2.3": public, "::ffff:10.1.2.3": public,
		"10.2.0.1": private, "[::1]": loopback, "localhost": loopback, "fe80::1%eth0": zoned,
		"127.1": invalid, "2130706433": invalid, "0X7f000001": invalid, "0177.0.0.1.": invalid, "": invalid,
	} {
		if got := classOf(d.Check(t.Context(), host)); got != want {
			t.Errorf("Check(%q) = %s, want %s", host, got, want)
		}
	}
}

func TestDialChecksTheResolvedAddress(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	_, port, _ := net.SplitHostPort(listener.Addr().String())
	allowing := Dialer{Allow: []netip.Prefix{netip.MustParsePrefix("127.0.0.1/32")}}
	for _, host := range []string{"127.0.0.1", "localhost", "::ffff:127.0.0.1"} {
		address := net.JoinHostPort(host, port)
		if _, err := new(Dialer).DialContext(t.Context(), "tcp4", address); classOf(err) != loopback {
			t.Errorf("%s by default: %v", host, err)
		}
		conn, err := allowing.DialContext(t.Context(), "tcp4", address)
		if err != nil {
			t.Fatalf("%s when allowed: %v", host, err)
		}
		conn.Close()
	}
}

func TestCheckServiceURL(t *testing.T) {
	for raw, ok := range map[string]bool{
		"https://as.example/i": true, "http://127.0.0.1:9/i": true, "http://[::1]/": true, "http://localhost:9": true,
		"http://as.example/": false, "http://localhost.example/": false, "http://10.0.0.1/": false,
		"https://u@as.example/": false, "ftp://127.0.0.1/": false, "/i": false,
	} {
		if err := CheckServiceURL(raw); (err == nil) != ok {
			t.Errorf("%s: %v", raw, err)
		}
	}
}
