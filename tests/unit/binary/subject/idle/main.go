// A program with no HTTP and no contexts.
package main

func main() {}
