// Request posts to a URL and fails unless the answer is 200, for where there is no curl.
package main

import (
	"log"
	"net/http"
	"net/url"
	"os"
)

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: request URL")
	}
	response, err := http.PostForm(os.Args[1], url.Values{"buyer": {os.Getenv("RACEDEMO_WORKER")}})
	if err != nil {
		log.Fatal(err)
	}
	if response.StatusCode != http.StatusOK {
		log.Fatal(response.Status)
	}
}
