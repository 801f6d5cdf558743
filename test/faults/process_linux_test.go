//go:build e2e

package faults

import "syscall"

// A test that times out runs no clean-up, and would leave its servers behind.
func init() { childAttributes.Pdeathsig = syscall.SIGKILL }
