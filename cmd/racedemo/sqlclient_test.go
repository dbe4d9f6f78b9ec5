package main

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/jackc/pgx/v5/pgconn"
)

// sqlClient is a program for scripts to race. It sends each argument, and prints the first column of each row.
func sqlClient() {
	ctx := context.Background()
	conn, err := pgconn.Connect(ctx, os.Getenv("DATABASE_URL"))
	if err != nil {
		log.Fatal(err)
	}
	defer conn.Close(ctx)
	for _, sql := range os.Args[1:] {
		answer := conn.ExecParams(ctx, os.ExpandEnv(sql), nil, nil, nil, nil).Read()
		if answer.Err != nil {
			log.Fatal(answer.Err)
		}
		for _, row := range answer.Rows {
			fmt.Println(string(row[0]))
		}
	}
}
