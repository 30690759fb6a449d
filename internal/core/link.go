package core

import (
	"errors"
	"reflect"
)

// A Link is embedded in instrument.Registry. Through it the library's own sets
// reach the runtime without an exported name that a host would see.
type Link struct {
	registry *Registry
	open     func(spec Spec, name string, open func(Address) error) error
}

// Linked is a *instrument.Registry.
type Linked interface{ link() *Link }

// NewLink returns a Link to r. The function open declares the Spec's metrics if they are new,
// works out the Address of the set with the given name, and passes that Address to its
// callback.
func NewLink(r *Registry, open func(Spec, string, func(Address) error) error) Link {
	return Link{r, open}
}

func (l *Link) link() *Link { return l }

func linkOf(reg Linked) (*Link, error) {
	if reflect.ValueOf(reg).IsNil() || reg.link().registry == nil {
		return &Link{registry: new(Registry)}, errors.New("the Registry is nil or not from instrument.NewRegistry")
	}
	return reg.link(), nil
}

// KindsOf returns the kinds of set that were opened on reg, in the order of their first
// opening.
func KindsOf(reg Linked) []*Kind {
	link, _ := linkOf(reg)
	return link.registry.Kinds()
}
