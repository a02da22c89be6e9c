package service

import (
	"context"

	"github.com/loadgate/loadgate/internal/host/port"
)

// reservePorts gives the service and each need a new port.
func (e *environment) reservePorts(ctx context.Context) error {
	ports := make([]*port.Port, 1+len(e.spec.Service.Needs))
	for i := range ports {
		var err error
		if ports[i], err = port.Reserve(ctx); err != nil {
			release(&ports)
			return err
		}
	}
	release(e.ports.Swap(&ports))
	return nil
}

func (e *environment) ownPort() *port.Port       { return (*e.ports.Load())[0] }
func (e *environment) needPort(i int) *port.Port { return (*e.ports.Load())[1+i] }

func release(ports *[]*port.Port) {
	if ports == nil {
		return
	}
	for _, reserved := range *ports {
		reserved.Release()
	}
}
