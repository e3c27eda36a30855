// Package wordpress starts a real WordPress for a test, from Debian's wordpress,
// mariadb-server and php-fpm packages.
package wordpress

import (
	_ "embed"
	"fmt"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strings"
	"testing"

	"github.com/odexa-gateway/caddy-odexa/internal/testkit"
)

var (
	//go:embed config.php
	configPHP string
	//go:embed offline.php
	offlinePHP string
	//go:embed install.php
	installPHP string
)

// Site is an installed WordPress with a few posts, pages, comments and uploads.
// It has no web server, and takes its address from each request's Host.
type Site struct {
	// Root is the document root.
	Root string
	// FastCGI is the address of php-fpm.
	FastCGI string
}

// Start installs WordPress in a new folder and starts its database and PHP,
// which end with the test.
func Start(tb testing.TB) *Site {
	tb.Helper()
	testkit.Extended(tb)
	dir := tb.TempDir()
	site := &Site{Root: filepath.Join(dir, "www")}

	// Debian's copy links to other packages' scripts, so the links are followed.
	run(tb, "cp", "-rL", "/usr/share/wordpress", site.Root)
	database := startDatabase(tb, dir)
	write(tb, filepath.Join(site.Root, "wp-config.php"), strings.ReplaceAll(configPHP, "{database}", database))
	write(tb, filepath.Join(site.Root, "wp-content/mu-plugins/offline.php"), offlinePHP)
	write(tb, filepath.Join(dir, "install.php"), installPHP)
	run(tb, "php", filepath.Join(dir, "install.php"), site.Root)
	site.FastCGI = startPHP(tb, dir)
	return site
}

// Directives returns the Caddyfile lines that serve the site.
func (s *Site) Directives() string {
	return fmt.Sprintf("root %s\nphp_fastcgi %s\nfile_server\n", s.Root, s.FastCGI)
}

// startDatabase starts an empty MariaDB that needs no password, and returns its address.
func startDatabase(tb testing.TB, dir string) string {
	account, err := user.Current()
	if err != nil {
		tb.Fatal(err)
	}
	options := []string{"--no-defaults", "--datadir=" + filepath.Join(dir, "db"), "--user=" + account.Username, "--innodb-log-file-size=4M"}
	run(tb, "mariadb-install-db", options...)

	port := testkit.Port(tb)
	options = append(options, "--skip-grant-tables", "--skip-name-resolve", "--bind-address=127.0.0.1", fmt.Sprint("--port=", port), "--socket=db.sock")
	testkit.Spawn(tb, exec.Command(testkit.Program(tb, "mariadbd"), options...)).WaitLog("ready for connections")
	return fmt.Sprint("127.0.0.1:", port)
}

// startPHP starts php-fpm and returns its address.
func startPHP(tb testing.TB, dir string) string {
	// Debian puts the version in the program's name.
	programs, _ := filepath.Glob("/usr/sbin/php-fpm*")
	if len(programs) == 0 {
		tb.Fatal("php-fpm is not installed (.ci/run installs it)")
	}
	address := fmt.Sprint("127.0.0.1:", testkit.Port(tb))
	config := filepath.Join(dir, "fpm.conf")
	write(tb, config, "[global]\nerror_log = /dev/null\n[www]\npm = static\npm.max_children = 2\nlisten = "+address+"\n")
	cmd := exec.Command(programs[0], "--nodaemonize", "--force-stderr", "--allow-to-run-as-root", "--fpm-config", config)
	testkit.Spawn(tb, cmd).WaitLog("ready to handle connections")
	return address
}

func run(tb testing.TB, program string, args ...string) {
	tb.Helper()
	if result := testkit.Finish(tb, exec.Command(testkit.Program(tb, program), args...), ""); !result.OK {
		tb.Fatalf("%s: %s%s", program, result.Stdout, result.Stderr)
	}
}

func write(tb testing.TB, path, content string) {
	tb.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		tb.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(content), 0o644); err != nil {
		tb.Fatal(err)
	}
}
