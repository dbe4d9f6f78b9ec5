package db

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
)

const (
	dataDir = "data"

	minConnections   = 60
	maxConnections   = 200
	spareConnections = 5 // for the admin, and backends that are still exiting
)

// private is a throwaway server: its directory, its binaries and its process.
type private struct {
	*processGroup
	root       *os.Root // confines writes, since as root they go into another user's directory
	binaries   binaries
	template   *template
	postmaster *postmaster

	writeSystemDatabases func() error

	mu    sync.Mutex
	taken int // spare databases
}

func openPrivate(ctx context.Context, o Options) (*Server, error) {
	account, err := serverAccount()
	if err != nil {
		return nil, err
	}
	b, err := finder{account, installedDirs, downloader{progress: o.Progress}}.find(ctx)
	if err != nil {
		return nil, err
	}
	return startPrivate(ctx, o, account, b)
}

func startPrivate(ctx context.Context, o Options, account account, b binaries) (*Server, error) {
	p := &private{binaries: b}
	config, err := p.start(ctx, o, account)
	if err != nil {
		return nil, errors.Join(fmt.Errorf("cannot start a private server: %w", b.wayForward(err)), p.stop())
	}
	s := &Server{config: config, private: p, admin: newAdmin(config)}
	s.traits = traits{superuser: true, deadlockTimeout: time.Second, setsDeadlockTimeout: true}
	s.version, s.major = parseVersion(p.template.Version)
	return s, nil
}

func (p *private) start(ctx context.Context, o Options, account account) (config *pgconn.Config, err error) {
	if p.processGroup, err = newProcessGroup(account, p.binaries); err != nil {
		return nil, err
	}
	if p.root, err = os.OpenRoot(p.dir); err != nil {
		return nil, err
	}
	if !account.reaches(p.binaries.dir) { // a download in root's cache
		if err := p.binaries.copyInto(p.root, account); err != nil {
			return nil, err
		}
	}
	p.template, err = cachedTemplate(ctx, templatePath(p.binaries), func() (*template, error) {
		o.Progress("preparing PostgreSQL for its first run")
		return p.initialise(ctx)
	})
	if err != nil {
		return nil, err
	}
	if err := p.write("", p.template.Cluster); err != nil {
		return nil, err
	}
	p.writeSystemDatabases = sync.OnceValue(func() error { return p.writeDatabases(p.template.System...) })

	host, port, listen, err := p.listen()
	if err != nil {
		return nil, err
	}
	args := []string{"-D", filepath.Join(p.dir, dataDir), "-p", fmt.Sprint(port)}
	for _, setting := range append(serverSettings(o.Connections), listen...) {
		args = append(args, "-c", setting)
	}
	if p.postmaster, err = startPostmaster(p.command("postgres", args...)); err != nil {
		return nil, err
	}
	if err := p.writeDatabases(p.template.Spares[0]); err != nil { // while the server starts
		return nil, err
	}
	if err := p.postmaster.awaitReady(ctx); err != nil {
		return nil, err
	}
	return p.config(host, port)
}

func serverSettings(connections int) []string {
	connections = min(max(connections+spareConnections, minConnections), maxConnections)
	return []string{
		fmt.Sprint("max_connections=", connections),
		fmt.Sprint("max_prepared_transactions=", connections),
		"superuser_reserved_connections=0",
		"shared_buffers=32MB",
		"max_locks_per_transaction=128", // a schema dump loaded in one transaction
		"dynamic_shared_memory_type=" + sharedMemoryType,
		// The data is never wanted after a crash.
		"fsync=off", "full_page_writes=off", "wal_level=minimal", "max_wal_senders=0", "wal_init_zero=off", "max_wal_size=128MB",
		"restart_after_crash=off",
		"autovacuum=off", "max_logical_replication_workers=0",
		// Failed statements are expected, and would bury the cause of a crash.
		"log_min_messages=log", "log_min_error_statement=panic", "log_checkpoints=off", "log_line_prefix=",
		"log_destination=stderr", "logging_collector=off",
	}
}

// config describes the server in a service file. That outranks every PG*
// variable, including PGSERVICE, which a connection string cannot unset.
func (p *private) config(host string, port uint16) (*pgconn.Config, error) {
	const name = "service.conf"
	settings := "[racedemo] host=localhost port=5432 dbname=postgres user=" + superuserName + " password=" + p.template.Password +
		" sslmode=disable sslrootcert= sslcert= sslkey= sslcertmode=allow sslnegotiation=postgres channel_binding=disable require_auth=" +
		" min_protocol_version=3.0 max_protocol_version=3.0 connect_timeout=60 target_session_attrs=any"
	if err := p.root.WriteFile(name, []byte(strings.ReplaceAll(settings, " ", "\n")), 0o600); err != nil {
		return nil, err
	}
	file := strings.NewReplacer(`\`, `\\`, `'`, `\'`).Replace(filepath.Join(p.dir, name))
	config, err := pgconn.ParseConfig("service=racedemo servicefile='" + file + "'")
	if err != nil {
		return nil, err
	}
	config.Host, config.Port = host, port
	config.RuntimeParams = map[string]string{"application_name": "racedemo"}
	return config, nil
}

func (p *private) command(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(p.binaries.path(program), args...)
	cmd.Dir = p.dir
	cmd.Env = []string{"LC_ALL=C", "TZ=UTC"}
	for _, name := range []string{"PATH", "LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH", "SYSTEMROOT", "COMSPEC"} {
		if value, ok := os.LookupEnv(name); ok {
			cmd.Env = append(cmd.Env, name+"="+value)
		}
	}
	p.include(cmd)
	return cmd
}

// takeSpare returns the name of a database that the template made, or "" when all are taken.
func (p *private) takeSpare() (string, error) {
	p.mu.Lock()
	i := p.taken
	p.taken++
	p.mu.Unlock()
	switch {
	case i >= len(p.template.Spares):
		return "", nil
	case i == 0:
		return spareName(i), nil
	}
	return spareName(i), p.writeDatabases(p.template.Spares[i])
}

func (p *private) writeDatabases(dirs ...string) error {
	for _, dir := range dirs {
		if err := p.write(dir, p.template.Database); err != nil {
			return err
		}
	}
	return nil
}

// write makes dir within the data directory and puts files in it.
func (p *private) write(dir string, files []file) error {
	dir = path.Join(dataDir, dir)
	if err := p.writeFile(p.root, file{Name: dir, Dir: true}); err != nil {
		return err
	}
	root, err := p.root.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	for _, f := range files {
		if err := p.writeFile(root, f); err != nil {
			return fmt.Errorf("writing in %s: %w", p.dir, err)
		}
	}
	return nil
}

func (p *private) writeFile(root *os.Root, f file) (err error) {
	if f.Dir {
		err = root.Mkdir(f.Name, 0o700)
	} else {
		err = root.WriteFile(f.Name, f.Data, 0o600)
	}
	if err != nil {
		return err
	}
	return p.account.own(root, f.Name)
}

// stop undoes as much of start as was done.
func (p *private) stop() (err error) {
	if p.postmaster != nil {
		p.postmaster.stop(p.quit)
	}
	if p.root != nil {
		p.root.Close()
	}
	if p.processGroup != nil {
		err = p.remove()
	}
	if p.binaries.release != nil {
		err = errors.Join(err, p.binaries.release())
	}
	return err
}
