// Package racedemo holds schema.sql, which only a package in its own directory can embed.
package racedemo

import "embed"

// Includes holds the files that built-in race files may include.
//
//go:embed schema.sql
var Includes embed.FS
