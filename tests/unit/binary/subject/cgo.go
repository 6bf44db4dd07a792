//go:build cgo
// +build cgo

package main

// An externally linked program needs this even where no other package brings it in.
import _ "runtime/cgo"
