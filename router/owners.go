package router

import (
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/clustermeter/clustermeter/internal/rmclient"
)

// ErrSameCluster is in the error of a sub-cluster that has led to the ResourceManager
// of another, as the two members of an HA pair do. All its later readings have it too.
var ErrSameCluster = errors.New("it would count twice")

// owners knows which sub-cluster reached each ResourceManager first.
type owners struct {
	mu      sync.Mutex // guards the maps
	byPlace map[string]string
	byStart map[start]string
	refused map[string]error
}

// A start identifies a server that has several names: a standby redirects to the name in
// its own configuration, which need not be the name that the user gave.
type start struct {
	milliseconds int64
	redirected   bool
}

// claim returns the reading, or one with an error if its server is another sub-cluster's.
func (o *owners) claim(r Reading, server *rmclient.Server) Reading {
	o.mu.Lock()
	defer o.mu.Unlock()
	if server != nil && o.refused[r.Name] == nil {
		place, redirected := server.Place()
		since := r.Server.ActiveSince.UnixMilli()
		earlier := []string{o.byPlace[place], o.byStart[start{since, true}]}
		if redirected {
			earlier = append(earlier, o.byStart[start{since, false}])
		}
		if i := slices.IndexFunc(earlier, func(name string) bool { return name != "" && name != r.Name }); i >= 0 {
			o.refused[r.Name] = fmt.Errorf("it leads to the ResourceManager of %q, so %w", earlier[i], ErrSameCluster)
		} else if o.byPlace[place] = r.Name; !r.Server.ActiveSince.IsZero() {
			o.byStart[start{since, redirected}] = r.Name
		}
	}
	if err := o.refused[r.Name]; err != nil {
		return Reading{Name: r.Name, Err: err}
	}
	return r
}
