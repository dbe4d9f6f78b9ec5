package testbed

import (
	"context"
	_ "embed"
	"encoding/json"
	"strconv"

	"github.com/jackc/pgx/v5/pgconn"
)

//go:embed rowlocks.sql
var rowLocksQuery string

// RowLock is a committed row that an open transaction has locked or changed.
type RowLock struct {
	Tuple, XID string
	Key        string // such as "id = 1"; empty when there is no primary key
}

// LockedRows lists at most limit locks on the rows of a table, without taking any.
func LockedRows(ctx context.Context, conn *pgconn.PgConn, table uint32, limit int) ([]RowLock, error) {
	query, err := queryValue(ctx, conn, rowLocksQuery, strconv.FormatUint(uint64(table), 10))
	if query == nil || err != nil {
		return nil, err
	}
	return QueryJSON[RowLock](ctx, conn, string(query), strconv.Itoa(limit))
}

// QueryJSON runs a query that returns a JSON array.
func QueryJSON[T any](ctx context.Context, conn *pgconn.PgConn, sql string, args ...string) (items []T, err error) {
	text, err := queryValue(ctx, conn, sql, args...)
	if err == nil {
		err = json.Unmarshal(text, &items)
	}
	return items, err
}

// queryValue runs a query for its one value, which is nil if there is no row.
func queryValue(ctx context.Context, conn *pgconn.PgConn, sql string, args ...string) ([]byte, error) {
	var params [][]byte
	for _, arg := range args {
		params = append(params, []byte(arg))
	}
	answer := conn.ExecParams(ctx, sql, params, nil, nil, nil).Read()
	if len(answer.Rows) == 0 {
		return nil, answer.Err
	}
	return answer.Rows[0][0], answer.Err
}
