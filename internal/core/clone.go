package core

import "reflect"

// clone returns a snapshot that shares no map, slice or pointer of an exported field with s.
func clone[S any](s S) S {
	unshare(reflect.ValueOf(&s).Elem())
	return s
}

// unshare replaces each map, slice and pointer within v by a copy.
func unshare(v reflect.Value) {
	switch {
	case v.Kind() == reflect.Struct:
		for _, field := range v.Fields() {
			unshare(field)
		}
	case !v.CanSet() || v.IsZero():
	case v.Kind() == reflect.Pointer:
		copied := reflect.New(v.Type().Elem())
		copied.Elem().Set(v.Elem())
		unshare(copied.Elem())
		v.Set(copied)
	case v.Kind() == reflect.Slice:
		v.Set(reflect.AppendSlice(reflect.MakeSlice(v.Type(), 0, v.Len()), v))
		for i := range v.Len() {
			unshare(v.Index(i))
		}
	case v.Kind() == reflect.Map:
		copied, element := reflect.MakeMapWithSize(v.Type(), v.Len()), reflect.New(v.Type().Elem()).Elem()
		for key, value := range v.Seq2() {
			element.Set(value)
			unshare(element)
			copied.SetMapIndex(key, element)
		}
		v.Set(copied)
	}
}
