package main

import (
	"encoding/json"
	"fmt"
	"reflect"
	"strconv"
	"strings"

	"trimtab.dev/trimtab"
)

const serversPath = "/config/apps/http/servers/"

// caddy is one server's place in Caddy's API.
type caddy struct {
	snapshot *trimtab.Snapshot
	plan     *trimtab.Plan
	url      string
}

// ensure creates the server or corrects it, and tells whether it had to.
func (c caddy) ensure(wanted trimtab.Map) (changed bool, err error) {
	found, err := c.lookUp()
	switch {
	case err != nil || reflect.DeepEqual(found, wanted):
		return false, err
	case found == nil:
		return true, c.send("create", "PUT", wanted)
	default:
		return true, c.send("update", "PATCH", wanted)
	}
}

func (c caddy) remove() error {
	found, err := c.lookUp()
	if err != nil || found == nil {
		return err
	}
	return c.send("delete", "DELETE", nil)
}

func (c caddy) lookUp() (found trimtab.Map, err error) {
	answer, err := c.plan.Call(c.snapshot, "look-up", trimtab.HTTPRequest{Method: "GET", URL: c.url})
	// That is how a Caddy without any server answers.
	if err != nil || answer.Status == 400 && strings.Contains(answer.Body, "invalid traversal path") {
		return nil, err
	}
	if err := answer.Err(); err != nil {
		return nil, err
	}
	err = json.Unmarshal([]byte(answer.Body), &found)
	return found, err
}

func (c caddy) send(name, method string, body any) error {
	answer, err := c.plan.Call(c.snapshot, name, trimtab.HTTPRequest{Method: method, URL: c.url, JSON: body})
	if err == nil && answer.Err() != nil {
		return fmt.Errorf("%w: %.300s", answer.Err(), answer.Body)
	}
	return err
}

// server uses only the types that JSON is read into, so that it can be compared with what Caddy has.
func server(address string, ports []Port, backends []string) trimtab.Map {
	listen, routes := []any{}, []any{}
	for _, port := range ports {
		if port.Protocol != "TCP" || port.NodePort == 0 {
			continue
		}
		upstreams := []any{}
		for _, backend := range backends {
			upstreams = append(upstreams, trimtab.Map{"dial": hostPort(backend, port.NodePort)})
		}
		proxy := trimtab.Map{
			"handler":        "reverse_proxy",
			"upstreams":      upstreams,
			"load_balancing": trimtab.Map{"try_duration": "2s"},
			"health_checks":  trimtab.Map{"passive": trimtab.Map{"fail_duration": "10s"}},
		}
		match := trimtab.Map{"vars": trimtab.Map{"{http.request.local.port}": []any{strconv.Itoa(port.Port)}}}
		listen = append(listen, hostPort(address, port.Port))
		routes = append(routes, trimtab.Map{"match": []any{match}, "handle": []any{proxy}})
	}
	return trimtab.Map{"listen": listen, "routes": routes, "automatic_https": trimtab.Map{"disable": true}}
}

func hostPort(host string, port int) string {
	if strings.Contains(host, ":") {
		host = "[" + host + "]"
	}
	return host + ":" + strconv.Itoa(port)
}
