//go:build !linux

package db

import "github.com/jackc/pgx/v5/pgconn"

// direct changes nothing: only Linux has a stable system call interface.
func direct(dial pgconn.DialFunc) pgconn.DialFunc { return dial }
