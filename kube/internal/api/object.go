// Package api reads the objects that the module imports no Go types for: Kueue's objects, and the objects of
// resource.k8s.io, whose version differs among releases of client-go. Each type holds only the fields that the
// figures need. Its UnmarshalJSON fills it in, and it does not change afterwards.
package api

import (
	"encoding/json"
	"fmt"
	"path"
	"reflect"
	"slices"
	"strings"
	"unique"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"
)

// An Object is a pointer to one of the package's types.
type Object interface {
	json.Unmarshaler
	Kind() Kind
	Identity() *Meta
}

// A Kind says which objects of the API a type can read.
type Kind struct {
	Group, Name, Resource string
	Versions              []string // in order of preference
}

// Meta identifies an object.
type Meta struct{ Namespace, Name, UID string }

// MetaOf returns the Meta of any object.
func MetaOf(object metav1.Object) Meta {
	return Meta{intern(object.GetNamespace()), object.GetName(), string(object.GetUID())}
}

// Identity implements [Object].
func (m *Meta) Identity() *Meta { return m }

// Key returns NAMESPACE/NAME, or NAME for an object without a namespace.
func (m *Meta) Key() string { return strings.TrimPrefix(m.Namespace+"/"+m.Name, "/") }

// ID returns the UID. An object from one of client-go's fakes has none, and gets its Key.
func (m *Meta) ID() string {
	if m.UID == "" {
		return m.Key()
	}
	return m.UID
}

// Read converts a typed or an unstructured object into to.
func Read(object any, to Object) error {
	if err := to.Kind().check(object); err != nil {
		return err
	}
	data, err := json.Marshal(object)
	if err != nil {
		return err
	}
	return to.UnmarshalJSON(data)
}

func (k Kind) check(object any) error {
	if got := kindOf(object); got.Kind != k.Name || !slices.Contains(k.Versions, got.Version) || got.Group != "" && got.Group != k.Group {
		return fmt.Errorf("it is a %s of %s, not a %s of %s/%s", got.Kind, got.GroupVersion(), k.Name, k.Group, strings.Join(k.Versions, " or "))
	}
	return nil
}

// kindOf returns the kind that an object states. Decoding clears the kind of a typed object, so it falls back
// on the names of the Go type and its package.
func kindOf(object any) schema.GroupVersionKind {
	if o, ok := object.(interface{ GetObjectKind() schema.ObjectKind }); ok && !o.GetObjectKind().GroupVersionKind().Empty() {
		return o.GetObjectKind().GroupVersionKind()
	}
	t := reflect.TypeOf(object)
	if t == nil || t.Kind() != reflect.Pointer {
		return schema.GroupVersionKind{Kind: fmt.Sprint(t), Version: "no API"}
	}
	return schema.GroupVersionKind{Kind: t.Elem().Name(), Version: path.Base(t.Elem().PkgPath())}
}

// metadata is the part of an object's metadata that any type reads.
type metadata struct {
	Meta
	CreationTimestamp   metav1.Time
	Labels, Annotations map[string]string
	OwnerReferences     []struct{ APIVersion, Kind, Name, UID string }
}

func (m *metadata) meta() Meta { return Meta{intern(m.Namespace), m.Name, m.UID} }

// CheckLabelKey returns an error if key is not a valid label key.
func CheckLabelKey(key string) error {
	if faults := validation.IsQualifiedName(key); len(faults) > 0 {
		return fmt.Errorf("%.320q is not a label's key: %s", key, strings.Join(faults, "; "))
	}
	return nil
}

// intern lets many objects share the memory of one string.
func intern(s string) string { return unique.Make(s).Value() }
