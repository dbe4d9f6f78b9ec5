// A web shop in Go, with a pgx pool. POST /naive oversells, and POST /locked does not.
//
//	racedemo check examples/shop.sql --serve 'go run ./examples/pgx' \
//	    -- curl -fsS -d 'buyer=$RACEDEMO_WORKER' '$RACEDEMO_URL/naive'
package main

import (
	"context"
	"fmt"
	"log"
	"net/http"
	"os"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
)

const readStock = "SELECT stock FROM products WHERE id = $1"

func main() {
	pool, err := pgxpool.New(context.Background(), os.Getenv("DATABASE_URL"))
	if err != nil {
		log.Fatal(err)
	}
	http.Handle("POST /naive", checkout(pool, readStock))
	http.Handle("POST /locked", checkout(pool, readStock+" FOR UPDATE"))
	log.Fatal(http.ListenAndServe("127.0.0.1:"+os.Getenv("PORT"), nil))
}

func checkout(pool *pgxpool.Pool, read string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		const product = 1
		ctx, answer := r.Context(), "sold out"
		err := pgx.BeginFunc(ctx, pool, func(tx pgx.Tx) error {
			var stock int
			if err := tx.QueryRow(ctx, read, product).Scan(&stock); err != nil || stock < 1 {
				return err
			}
			if _, err := tx.Exec(ctx, "UPDATE products SET stock = stock - 1 WHERE id = $1", product); err != nil {
				return err
			}
			answer = "sold"
			_, err := tx.Exec(ctx, "INSERT INTO orders (product_id, buyer) VALUES ($1, $2)", product, r.FormValue("buyer"))
			return err
		})
		if err != nil {
			log.Print(err)
			http.Error(w, "the checkout failed", http.StatusInternalServerError)
			return
		}
		fmt.Fprintln(w, answer)
	}
}
