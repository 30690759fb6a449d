package main

import (
	"encoding/json"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/clustermeter/clustermeter/kube/internal/api"
	"github.com/clustermeter/clustermeter/kube/internal/trim"
)

// A kind says how to ask for the objects of one resource, and how to cache them.
type kind struct {
	resource     string
	path, accept string

	pack   func(runtime.Object) (*packed, error)
	unpack func(*packed) any // returns the type that packages kube and kueue expect
}

// A packed is the compact form in which the cache holds an object. It must not be changed.
type packed struct {
	namespace, name, version string
	value                    any
}

func (p *packed) GetObjectKind() schema.ObjectKind { return schema.EmptyObjectKind }
func (p *packed) DeepCopyObject() runtime.Object   { return new(*p) }

// GetObjectMeta returns the fields that an informer needs.
func (p *packed) GetObjectMeta() metav1.Object {
	return &metav1.ObjectMeta{Namespace: p.namespace, Name: p.name, ResourceVersion: p.version}
}

// A message is an object of the core group, which can be encoded as protobuf.
type message interface {
	metav1.Object
	Marshal() ([]byte, error)
	Unmarshal([]byte) error
}

// coreKind caches trimmed objects in protobuf. Trimming alone would not do: as Go
// structs and maps, a pod with nothing but two containers' requests takes 3 KB.
func coreKind[T any, P interface {
	*T
	message
}](resource string, trim func(P) P) kind {
	return kind{
		resource: resource, path: "/api/v1", accept: runtime.ContentTypeProtobuf + "," + runtime.ContentTypeJSON,
		pack: func(object runtime.Object) (*packed, error) {
			whole, ok := object.(P)
			if !ok {
				return nil, unexpected(object, resource)
			}
			data, err := trim(whole).Marshal()
			return &packed{whole.GetNamespace(), whole.GetName(), whole.GetResourceVersion(), data}, err
		},
		unpack: func(p *packed) any {
			object := P(new(T))
			if err := object.Unmarshal(p.value.([]byte)); err != nil {
				return p // package kube reports the unexpected type
			}
			return object
		},
	}
}

// apiKind caches objects as the types of package api, so that the watchers share their memory with the cache.
// trim may be nil.
func apiKind[T any, P interface {
	*T
	api.Object
}](version string, trim func(P)) kind {
	k := P(nil).Kind()
	return kind{
		resource: k.Resource, path: "/apis/" + k.Group + "/" + version, accept: runtime.ContentTypeJSON,
		pack: func(object runtime.Object) (*packed, error) {
			raw, ok := object.(*runtime.Unknown)
			if !ok {
				return nil, unexpected(object, k.Resource)
			}
			var head struct {
				Metadata struct{ ResourceVersion string }
			}
			if err := json.Unmarshal(raw.Raw, &head); err != nil {
				return nil, err
			}
			read := P(new(T))
			if read.UnmarshalJSON(raw.Raw) != nil {
				return packWhole(raw, schema.GroupVersionKind{Group: k.Group, Version: version, Kind: k.Name})
			}
			if trim != nil {
				trim(read)
			}
			return &packed{read.Identity().Namespace, read.Identity().Name, head.Metadata.ResourceVersion, read}, nil
		},
		unpack: func(p *packed) any { return p.value },
	}
}

// podKind and workloadKind cache only the given labels.
func podKind(labels ...string) kind {
	return coreKind("pods", func(pod *corev1.Pod) *corev1.Pod { return trim.Pod(pod, labels...) })
}

func workloadKind(version string, labels ...string) kind {
	return apiKind(version, func(w *api.Workload) {
		var kept []api.Label
		for _, key := range labels {
			if value := w.Label(key); value != "" {
				kept = append(kept, api.Label{Key: key, Value: value})
			}
		}
		w.Labels = kept
	})
}

// packWhole caches all of an object that package api cannot read, so that its watcher reports the error.
func packWhole(raw *runtime.Unknown, kind schema.GroupVersionKind) (*packed, error) {
	whole := new(unstructured.Unstructured)
	if err := json.Unmarshal(raw.Raw, &whole.Object); err != nil {
		return nil, err
	}
	whole.SetGroupVersionKind(kind)
	return &packed{whole.GetNamespace(), whole.GetName(), whole.GetResourceVersion(), whole}, nil
}

func unexpected(object runtime.Object, resource string) error {
	return fmt.Errorf("the server sent a %T among the %s", object, resource)
}
