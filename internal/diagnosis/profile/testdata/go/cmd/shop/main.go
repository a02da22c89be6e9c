package main

import (
	"crypto/sha256"
	"net/http"
	"os"
	"time"
)

var kept = make(chan []byte, 1<<16)

func handle(w http.ResponseWriter, r *http.Request) {
	if os.Getenv("FAULT") != "" {
		sum := [32]byte{}
		for i := 0; i < 40000; i++ {
			sum = sha256.Sum256(sum[:]) // cpu
		}
		time.Sleep(10 * time.Millisecond) // wait
		kept <- make([]byte, 100<<10)     // inuse_space
	}
	w.Write([]byte("ok"))
}

func main() {
	http.ListenAndServe("127.0.0.1:"+os.Getenv("PORT"), http.HandlerFunc(handle))
}
