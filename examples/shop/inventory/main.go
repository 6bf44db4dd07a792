// Inventory counts what is on the shelves.
package main

import (
	"net/http"
	"strings"
	"sync"

	"shop/web"
)

type movement struct {
	Product  string `json:"product"`
	Quantity int    `json:"quantity"`
}

type shelves struct {
	mutex sync.Mutex
	stock map[string]int
}

// move changes a product's stock, unless that would leave less than nothing.
func (s *shelves) move(product string, change int) bool {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.stock[product]+change < 0 {
		return false
	}
	s.stock[product] += change
	return true
}

func (s *shelves) show(w http.ResponseWriter, r *http.Request) {
	s.mutex.Lock()
	available := s.stock[strings.TrimPrefix(r.URL.Path, "/stock/")]
	s.mutex.Unlock()
	web.Reply(w, http.StatusOK, map[string]int{"available": available})
}

// mover returns a handler that adds to the stock (direction 1) or takes from it (-1).
func (s *shelves) mover(direction int) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var m movement
		if !web.Read(w, r, &m) {
			return
		}
		if !s.move(m.Product, direction*m.Quantity) {
			http.Error(w, "out of stock", http.StatusConflict)
			return
		}
		web.Reply(w, http.StatusCreated, m)
	}
}

func main() {
	s := shelves{stock: map[string]int{"1001": 240, "1002": 180, "1003": 90, "1004": 60, "1005": 75}}
	http.HandleFunc("/stock/", s.show)
	http.HandleFunc("/reservations", s.mover(-1))
	http.HandleFunc("/deliveries", s.mover(1))
	web.Serve(http.DefaultServeMux)
}
