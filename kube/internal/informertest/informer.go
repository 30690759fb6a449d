// Package informertest has an informer that a test feeds by hand.
package informertest

import (
	"maps"
	"reflect"
	"slices"
	"sync/atomic"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/cache"

	"github.com/clustermeter/clustermeter/kube/internal/trim"
)

// An Informer calls its handler at once, and fails the test if that changes
// an object. It trims objects as the command's cache does.
type Informer struct {
	t        testing.TB
	Handler  cache.ResourceEventHandler
	objects  map[string]runtime.Object
	Unlisted atomic.Bool // its listing is not over
}

// New returns an Informer without objects.
func New(t testing.TB) *Informer {
	return &Informer{t: t, objects: map[string]runtime.Object{}}
}

// AddEventHandler sets the only handler, and passes it the existing objects.
func (f *Informer) AddEventHandler(h cache.ResourceEventHandler) (cache.ResourceEventHandlerRegistration, error) {
	f.Handler = h
	for _, object := range f.objects {
		h.OnAdd(object, true)
	}
	return registration{unlisted: &f.Unlisted}, nil
}

type registration struct {
	cache.ResourceEventHandlerRegistration
	unlisted *atomic.Bool
}

func (r registration) HasSynced() bool { return !r.unlisted.Load() }

// RemoveEventHandler removes the only handler.
func (f *Informer) RemoveEventHandler(cache.ResourceEventHandlerRegistration) error {
	f.Handler = nil
	return nil
}

// Set adds or updates each object, and then repeats it as a resync would.
func (f *Informer) Set(objects ...runtime.Object) {
	f.t.Helper()
	for _, object := range objects {
		key, cached := keyOf(object), trimmed(object).DeepCopyObject()
		old, known := f.objects[key]
		f.objects[key] = cached
		if f.Handler == nil {
			continue
		}
		if known {
			f.Handler.OnUpdate(old, cached)
		} else {
			f.Handler.OnAdd(cached, false)
		}
		f.Handler.OnUpdate(cached, cached)
		if !reflect.DeepEqual(cached, trimmed(object)) {
			f.t.Errorf("%s was changed in the cache", key)
		}
	}
}

// Remove deletes an object, whose last version is given.
func (f *Informer) Remove(object runtime.Object) {
	delete(f.objects, keyOf(object))
	f.Handler.OnDelete(trimmed(object))
}

func trimmed(object runtime.Object) runtime.Object {
	switch o := object.(type) {
	case *corev1.Pod:
		return trim.Pod(o, slices.Collect(maps.Keys(o.Labels))...)
	case *corev1.Node:
		return trim.Node(o)
	case *corev1.ResourceQuota:
		return trim.Quota(o)
	}
	return object
}

func keyOf(object runtime.Object) string {
	key, _ := cache.MetaNamespaceKeyFunc(object) // every object of a test has metadata
	return key
}
