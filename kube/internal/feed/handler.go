package feed

import (
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/cache"

	"github.com/clustermeter/clustermeter/kube/internal/api"
)

// A handler converts an informer's objects to T, which is a type of k8s.io/api or of package api.
type handler[T any] struct {
	feeds   *Feeds
	changed func(old, now *T)
}

func (h *handler[T]) OnAdd(object any, _ bool) { h.OnUpdate(nil, object) }

func (h *handler[T]) OnUpdate(old, object any) {
	// After a broken watch, a new object under an old name arrives as an update.
	if old != nil && metaOf(old).UID != metaOf(object).UID {
		h.OnDelete(old)
		old = nil
	}
	if now := h.read(object); now != nil {
		before := identify[T](old)
		h.feeds.Do(func() { h.changed(before, now) })
	}
}

func (h *handler[T]) OnDelete(object any) {
	if tombstone, ok := object.(cache.DeletedFinalStateUnknown); ok {
		object = tombstone.Obj
	}
	old := h.read(object)
	if old == nil {
		old = identify[T](object) // an earlier version may have been readable, and counted
	}
	if old != nil {
		h.feeds.Do(func() { h.changed(old, nil) })
	}
}

// read returns nil for an object that cannot be read, and reports why.
func (h *handler[T]) read(object any) *T {
	if typed, ok := object.(*T); ok {
		return typed
	}
	t := new(T)
	to, ok := any(t).(api.Object)
	if !ok {
		message := fmt.Sprintf("the informer that should hold %T holds %T, which is not counted", t, object)
		h.feeds.Do(func() { h.feeds.ReportOnce(message, message) })
		return nil
	}
	if err := api.Read(object, to); err != nil {
		message := fmt.Sprintf("%q among the %s cannot be read, and is left out with any like it: %v", metaOf(object).Key(), to.Kind().Resource, err)
		h.feeds.Do(func() { h.feeds.ReportOnce(to.Kind().Resource+err.Error(), message) })
		return nil
	}
	return t
}

// identify returns object itself if it is a *T. Otherwise it returns a T with only the Meta set, or nil if T
// is not a type of package api.
func identify[T any](object any) *T {
	if typed, ok := object.(*T); ok || object == nil {
		return typed
	}
	t := new(T)
	to, ok := any(t).(api.Object)
	if !ok {
		return nil
	}
	*to.Identity() = *metaOf(object)
	return t
}

func metaOf(object any) *api.Meta {
	switch o := object.(type) {
	case api.Object:
		return o.Identity()
	case metav1.Object:
		return new(api.MetaOf(o))
	}
	return new(api.Meta)
}
