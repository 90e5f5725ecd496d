// A cache-aside service that stores JSON. Nothing in it is there for Keepwarm.
package main

import (
	"database/sql"
	"encoding/json"
	"log"
	"net/http"
	"os"
	"path"

	"github.com/gomodule/redigo/redis"
	_ "github.com/lib/pq"
)

type product struct {
	ID    int     `json:"id"`
	Name  string  `json:"name"`
	Price float64 `json:"price"`
}

func find(cache redis.Conn, db *sql.DB, id string) (p product, err error) {
	if stored, err := redis.Bytes(cache.Do("GET", "product:"+id)); err == nil {
		err = json.Unmarshal(stored, &p)
		return p, err
	}
	log.Printf("load %q by the service", id)
	if err = db.QueryRow("select id, name, price from recipe_product where id = $1", id).Scan(&p.ID, &p.Name, &p.Price); err != nil {
		return p, err
	}
	value, _ := json.Marshal(p)
	_, err = cache.Do("SETEX", "product:"+id, os.Getenv("TTL_SECONDS"), value)
	return p, err
}

func main() {
	pool := redis.Pool{MaxIdle: 8, Dial: func() (redis.Conn, error) { return redis.DialURL(os.Getenv("REDIS_URL")) }}
	db, err := sql.Open("postgres", os.Getenv("DB_URL"))
	if err != nil {
		log.Fatal(err)
	}
	http.HandleFunc("/products/", func(w http.ResponseWriter, r *http.Request) {
		cache := pool.Get()
		defer cache.Close()
		if p, err := find(cache, db, path.Base(r.URL.Path)); err != nil {
			http.Error(w, err.Error(), http.StatusBadGateway)
		} else {
			json.NewEncoder(w).Encode(p)
		}
	})
	log.Fatal(http.ListenAndServe("127.0.0.1:"+os.Getenv("PORT"), nil))
}
