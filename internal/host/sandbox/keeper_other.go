//go:build !linux

package sandbox

import (
	"errors"
	"syscall"
)

func startKeeper() (*keeper, error) { return nil, errors.ErrUnsupported }

func (*keeper) substitute(string, string, syscall.RawConn) error { return errors.ErrUnsupported }
