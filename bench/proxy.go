package main

import (
	"bytes"
	"context"
	"net"
	"time"
)

// startProxy passes connections on to a target, and holds back what goes each way by a delay.
func startProxy(ctx context.Context, address, target string, delay time.Duration) error {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
	if err != nil {
		return err
	}
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			server, err := new(net.Dialer).DialContext(ctx, "tcp", target)
			if err != nil {
				client.Close()
				continue
			}
			go relay(client, server, delay)
			go relay(server, client, delay)
		}
	}()
	return nil
}

// relay reads on while it waits, as a long wire would: it adds latency, and takes no bandwidth away.
func relay(from, to net.Conn, delay time.Duration) {
	type packet struct {
		data []byte
		due  time.Time
	}
	wire := make(chan packet, 1024)
	defer close(wire)
	go func() {
		defer to.Close()
		for p := range wire {
			time.Sleep(time.Until(p.due))
			if _, err := to.Write(p.data); err != nil {
				from.Close()
			}
		}
	}()
	for buffer := make([]byte, 1<<20); ; {
		n, err := from.Read(buffer)
		if err != nil {
			return
		}
		wire <- packet{bytes.Clone(buffer[:n]), time.Now().Add(delay)}
	}
}
