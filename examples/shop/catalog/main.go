// Catalog knows what the shop sells, and at what price.
package main

import (
	"net/http"

	"github.com/gin-gonic/gin"

	"shop/web"
)

type product struct {
	ID    string `json:"id"`
	Name  string `json:"name"`
	Cents int    `json:"cents"`
}

var products = []product{
	{"1001", "Assam, second flush", 850},
	{"1002", "Sencha", 1100},
	{"1003", "Jasmine pearls", 1475},
	{"1004", "Cast-iron teapot", 4900},
	{"1005", "Bamboo strainer", 425},
}

func listProducts(c *gin.Context) {
	c.JSON(http.StatusOK, products)
}

func showProduct(c *gin.Context) {
	for _, product := range products {
		if product.ID == c.Param("id") {
			c.JSON(http.StatusOK, product)
			return
		}
	}
	c.JSON(http.StatusNotFound, gin.H{"error": "no such product"})
}

func main() {
	gin.SetMode(gin.ReleaseMode)
	router := gin.New()
	router.Use(gin.Recovery())
	router.GET("/products", listProducts)
	router.GET("/products/:id", showProduct)
	web.Serve(router)
}
