// A gin service that calls itself, with no context to link the two requests.
package main

import (
	"io"
	"log"
	"net/http"
	"os"

	"github.com/gin-gonic/gin"
)

func calling(url string) gin.HandlerFunc {
	return func(c *gin.Context) {
		request, err := http.NewRequest("GET", url, nil)
		if err != nil {
			log.Fatal(err)
		}
		response, err := (&http.Client{}).Do(request)
		if err != nil {
			c.String(http.StatusBadGateway, "%v", err)
			return
		}
		defer response.Body.Close()
		body, _ := io.ReadAll(response.Body)
		c.Data(response.StatusCode, "text/plain", body)
	}
}

func main() {
	address := os.Args[1]
	gin.SetMode(gin.ReleaseMode)
	router := gin.New()
	router.Use(gin.Recovery())
	router.GET("/handle", calling("http://"+address+"/echo"))
	router.GET("/order", calling("http://"+address+"/sku/1234"))
	router.GET("/echo", func(c *gin.Context) { c.String(http.StatusOK, "echo") })
	router.GET("/sku/:id", func(c *gin.Context) { c.String(http.StatusOK, c.Param("id")) })
	log.Fatal(router.Run(address))
}
