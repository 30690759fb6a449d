package main

import (
	"cmp"
	"context"
	"errors"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/internalversion"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/tools/pager"
)

// A source is an informer of one kind of object. Its cache holds them packed,
// and its handlers get them unpacked.
type source struct {
	kind
	scope
	*health
	client   *client
	timeout  time.Duration
	informer cache.SharedIndexInformer
	listed   atomic.Int64 // the objects listed so far, for the progress line
}

// A scope narrows a request. The zero scope asks for all objects.
type scope struct{ namespace, selector string }

func (c *cluster) newSource(k kind, within scope) *source {
	s := &source{kind: k, scope: within, client: c.client, timeout: c.timeout}
	s.health = c.newHealth(k.resource, "the watch of "+k.resource, s.silenceLimit())
	lw := &cache.ListWatch{ListWithContextFunc: s.list, WatchFuncWithContext: s.watch}
	s.informer = cache.NewSharedIndexInformer(listThenWatch{lw}, &packed{}, 0, nil)
	return s
}

// listThenWatch keeps client-go from listing through a watch, so that a working watch always means that the
// listing is complete.
type listThenWatch struct{ *cache.ListWatch }

func (listThenWatch) IsWatchListSemanticsUnSupported() bool { return true }

// started reports whether the objects are listed and, if watching is set, watched.
func (s *source) started(watching bool) (bool, error) {
	synced := s.informer.HasSynced()
	_, up, err := s.status()
	if watching {
		return synced && up, err
	}
	if synced || !errors.Is(err, errList) {
		return synced, nil
	}
	return false, err
}

func (s *source) request(options metav1.ListOptions) *rest.Request {
	options.LabelSelector = s.selector
	return s.client.Get().AbsPath(s.path).NamespaceIfScoped(s.namespace, s.namespace != "").Resource(s.kind.resource).
		SetHeader("Accept", s.accept).VersionedParams(&options, metav1.ParameterCodec).MaxRetries(2)
}

// probe asks for one object, to learn whether the server would list them.
func (s *source) probe(ctx context.Context) error {
	limited, cancel := context.WithTimeout(ctx, s.timeout)
	defer cancel()
	if err := s.request(metav1.ListOptions{Limit: 1}).Do(limited).Error(); err != nil {
		return s.describe(errList, err)
	}
	return nil
}

const pageSize = 250

// list lists in pages. It ignores the informer's options, with which the server would send all objects at
// once. If the continue token expires between two pages, the pager does ask for all objects at once.
func (s *source) list(ctx context.Context, _ metav1.ListOptions) (runtime.Object, error) {
	list, _, err := pager.New(s.page).List(ctx, metav1.ListOptions{Limit: pageSize})
	if err != nil {
		s.failed(ctx, errList, err)
	}
	return list, err
}

// page packs each page's objects at once, so that unpacked objects never pile up.
func (s *source) page(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
	ctx, cancel := context.WithTimeout(ctx, s.timeout)
	defer cancel()
	page, err := s.request(options).Do(ctx).Get()
	if err != nil {
		return nil, err
	}
	listMeta, err := meta.ListAccessor(page)
	if err != nil {
		return nil, unexpected(page, s.kind.resource)
	}
	objects, err := meta.ExtractList(page)
	for i := 0; err == nil && i < len(objects); i++ {
		objects[i], err = s.pack(objects[i])
	}
	s.listed.Add(int64(len(objects)))
	return &internalversion.List{ListMeta: metav1.ListMeta{ResourceVersion: listMeta.GetResourceVersion(), Continue: listMeta.GetContinue()}, Items: objects}, err
}

// A quiet watch and a dead connection look alike. So the server is asked to end each watch after watchLength,
// and a watch that stays silent for silenceLimit counts as dead.

func (s *source) watchLength() time.Duration {
	return min(max(s.timeout/2, 2*time.Second), 15*time.Second)
}

func (s *source) silenceLimit() time.Duration {
	return s.watchLength() + min(max(s.timeout, 2*time.Second), 20*time.Second)
}

// watch retries for as long as the request times out. Given the error, the informer would list again, and miss
// what a watch from the same resource version replays: the pods that came and went, and how and when other
// pods ended.
func (s *source) watch(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
	for {
		if w, err := s.watchOnce(ctx, options); !errors.Is(err, context.DeadlineExceeded) || ctx.Err() != nil {
			return w, err
		}
	}
}

func (s *source) watchOnce(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
	options.Watch, options.TimeoutSeconds = true, new(int64(s.watchLength().Seconds()))
	streaming, cancel := context.WithCancelCause(ctx)
	unanswered := time.AfterFunc(s.timeout, func() { cancel(context.DeadlineExceeded) })
	events, err := s.request(options).Watch(streaming)
	unanswered.Stop()
	if err := cmp.Or(context.Cause(streaming), err); err != nil {
		cancel(nil)
		s.failed(ctx, errWatch, err)
		return nil, err
	}
	packedEvents := make(chan watch.Event)
	w := watch.NewProxyWatcher(packedEvents)
	go func() {
		defer close(packedEvents)
		defer events.Stop()
		defer cancel(nil)
		if err := s.relay(events.ResultChan(), packedEvents, w.StopChan()); err != nil {
			s.failed(ctx, errWatch, err)
		}
	}()
	return w, nil
}

// minWatchAge is how long a watch without events must stay open to count as working. client-go turns many
// failed requests into a watch that ends at once.
const minWatchAge = time.Second

// relay passes on the events of one watch until it ends, and records each answer in the source's health.
func (s *source) relay(from <-chan watch.Event, to chan<- watch.Event, stop <-chan struct{}) error {
	settled, silence, works := time.After(minWatchAge), time.NewTimer(s.silenceLimit()), false
	for {
		select {
		case <-stop:
			return nil
		case <-silence.C:
			return errSilent
		case <-settled:
			works = true
			s.connected()
		case event, open := <-from:
			if !open && !works {
				return errCut
			}
			if !open {
				s.answered()
				return nil
			}
			event, err := s.packEvent(event)
			if err == nil {
				works = true
				s.answered()
			}
			select {
			case to <- event:
			case <-stop:
			}
			if err != nil {
				return err
			}
			silence.Reset(s.silenceLimit())
		}
	}
}

// packEvent packs an event's object. On an error it returns an error event too, which makes the informer list
// again.
func (s *source) packEvent(event watch.Event) (watch.Event, error) {
	if event.Type == watch.Error {
		return event, apierrors.FromObject(event.Object)
	}
	p, err := s.pack(event.Object)
	if err != nil {
		return watch.Event{Type: watch.Error, Object: &apierrors.NewInternalError(err).ErrStatus}, err
	}
	return watch.Event{Type: event.Type, Object: p}, nil
}

// AddEventHandler implements [kube.Informer].
func (s *source) AddEventHandler(h cache.ResourceEventHandler) (cache.ResourceEventHandlerRegistration, error) {
	unpack := func(object any) any { return s.unpack(object.(*packed)) }
	return s.informer.AddEventHandler(cache.ResourceEventHandlerDetailedFuncs{
		AddFunc:    func(object any, initial bool) { h.OnAdd(unpack(object), initial) },
		UpdateFunc: func(old, object any) { h.OnUpdate(unpack(old), unpack(object)) },
		DeleteFunc: func(object any) {
			if tombstone, ok := object.(cache.DeletedFinalStateUnknown); ok {
				object = tombstone.Obj
			}
			if object != nil {
				h.OnDelete(unpack(object))
			}
		},
	})
}

// HasSynced lets [kube.Watch] record the nodes before the pods.
func (s *source) HasSynced() bool { return s.informer.HasSynced() }

// RemoveEventHandler implements [kube.Informer].
func (s *source) RemoveEventHandler(registration cache.ResourceEventHandlerRegistration) error {
	return s.informer.RemoveEventHandler(registration)
}
