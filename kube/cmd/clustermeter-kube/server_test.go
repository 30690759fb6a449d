package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer/protobuf"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/clustermeter/clustermeter/internal/testutil"
)

// A server lists objects in pages, as the API server does. Its watches stay
// silent until their time is up, or until it is changed, and then they expire.
type server struct {
	*httptest.Server

	mu      sync.Mutex // guards the fields below
	objects objects
	version int
	changed chan struct{}
}

// objects makes each object when it is asked for, so that a large cluster takes no memory.
type objects struct {
	pods   items[corev1.Pod]
	nodes  items[corev1.Node]
	quotas items[corev1.ResourceQuota]
	others map[string]items[string] // JSON, by a path such as "kueue.x-k8s.io/v1beta2/workloads"

	refusal   *apierrors.StatusError // the answer to every request, if not nil
	forbidden []string               // the paths that are refused, after the version
}

type items[T any] struct {
	n  int
	at func(i int) T
}

func these[T any](all ...T) items[T] { return items[T]{len(all), func(i int) T { return all[i] }} }

func (s items[T]) page(r *http.Request, version int) (position metav1.ListMeta, page []T) {
	from, _ := strconv.Atoi(r.FormValue("continue"))
	to := s.n
	if limit, _ := strconv.Atoi(r.FormValue("limit")); limit > 0 && from+limit < to {
		to = from + limit
		position.Continue = strconv.Itoa(to)
	}
	for i := from; i < to; i++ {
		page = append(page, s.at(i))
	}
	position.ResourceVersion = strconv.Itoa(version)
	return position, page
}

// serve starts a server, and makes it the only cluster that the command can find.
func serve(t testing.TB, o objects) *server {
	s := &server{objects: o, version: 1, changed: make(chan struct{})}
	s.Server = httptest.NewServer(s)
	t.Cleanup(s.Close)
	configure(t, kubeconfig(s.URL))
	return s
}

func kubeconfig(url string) string {
	return fmt.Sprintf(`apiVersion: v1
kind: Config
current-context: test
contexts:
  - {name: test, context: {cluster: test}}
clusters:
  - {name: test, cluster: {server: %q}}
`, url)
}

// configure writes the file that KUBECONFIG names, and returns its path.
func configure(t testing.TB, text string) string {
	file := filepath.Join(t.TempDir(), "config")
	testutil.WantEqual(t, os.WriteFile(file, []byte(text), 0o600), nil)
	t.Setenv("KUBECONFIG", file)
	t.Setenv("KUBERNETES_SERVICE_HOST", "") // in case the test runs in a pod
	return file
}

func (s *server) set(o objects) {
	s.mu.Lock()
	defer s.mu.Unlock()
	close(s.changed)
	s.objects, s.version, s.changed = o, s.version+1, make(chan struct{})
}

func (s *server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	o, version, changed := s.objects, s.version, s.changed
	s.mu.Unlock()
	watching := r.FormValue("watch") == "true"
	if o.refusal == nil && watching && r.FormValue("resourceVersion") != strconv.Itoa(version) {
		o.refusal = apierrors.NewResourceExpired("too old resource version")
	}
	if o.refusal == nil && slices.Contains(o.forbidden, version1.ReplaceAllString(r.URL.Path, "")) {
		o.refusal = apierrors.NewForbidden(corev1.Resource(path.Base(r.URL.Path)), "", errors.New("not for you"))
	}
	w.Header().Set("Content-Type", runtime.ContentTypeJSON)
	switch {
	case o.refusal != nil:
		status := o.refusal.ErrStatus
		status.APIVersion, status.Kind = "v1", "Status"
		w.WriteHeader(int(status.Code))
		_ = json.NewEncoder(w).Encode(status) // the client reports a failure
	case watching:
		_ = http.NewResponseController(w).Flush()
		select {
		case <-changed:
		case <-time.After(testutil.Must(time.ParseDuration(r.FormValue("timeoutSeconds") + "s"))):
		case <-r.Context().Done():
		}
	case strings.HasPrefix(r.URL.Path, "/apis/"):
		o.serveGroup(w, r, version)
	default:
		w.Header().Set("Content-Type", runtime.ContentTypeProtobuf)
		_ = protobuf.NewSerializer(nil, nil).Encode(o.list(r, version), w)
	}
}

var version1 = regexp.MustCompile(`^.*/v1\w*/`)

func (o objects) serveGroup(w http.ResponseWriter, r *http.Request, version int) {
	parts := strings.Split(strings.TrimPrefix(r.URL.Path, "/apis/"), "/")
	for key := range o.others {
		group, served, _ := strings.Cut(path.Dir(key), "/")
		switch {
		case group != parts[0]:
			continue
		case len(parts) == 1:
			_, _ = fmt.Fprintf(w, `{"versions": [{"version": %q}]}`, served) // the client reports a failure
		case len(parts) == 2:
			var list metav1.APIResourceList
			for key := range o.others {
				list.APIResources = append(list.APIResources, metav1.APIResource{Name: path.Base(key)})
			}
			_ = json.NewEncoder(w).Encode(list)
		default:
			resource := parts[len(parts)-1]
			position, page := o.others[path.Join(group, served, resource)].page(r, version)
			_, _ = fmt.Fprintf(w, `{"apiVersion": "%s/%s", "kind": "%sList", "metadata": %s, "items": [%s]}`,
				group, served, kinds[resource], testutil.Must(json.Marshal(position)), strings.Join(page, ","))
		}
		return
	}
	w.WriteHeader(http.StatusNotFound)
}

var kinds = map[string]string{
	"workloads": "Workload", "localqueues": "LocalQueue", "clusterqueues": "ClusterQueue", "cohorts": "Cohort", "resourceflavors": "ResourceFlavor",
	"resourceslices": "ResourceSlice", "resourceclaims": "ResourceClaim", "deviceclasses": "DeviceClass", "devicetaintrules": "DeviceTaintRule",
}

// inJSON converts objects from YAML.
func inJSON(all ...string) items[string] {
	for i, text := range all {
		all[i] = string(testutil.Must(yaml.ToJSON([]byte("---\n{" + text + "}"))))
	}
	return these(all...)
}

func (o objects) list(r *http.Request, version int) runtime.Object {
	kind := func(name string) metav1.TypeMeta { return metav1.TypeMeta{APIVersion: "v1", Kind: name} }
	switch path.Base(r.URL.Path) {
	case "pods":
		position, page := o.pods.page(r, version)
		if _, namespace, ok := strings.Cut(path.Dir(r.URL.Path), "namespaces/"); ok {
			page = slices.DeleteFunc(page, func(pod corev1.Pod) bool { return pod.Namespace != namespace })
		}
		return &corev1.PodList{TypeMeta: kind("PodList"), ListMeta: position, Items: page}
	case "nodes":
		position, page := o.nodes.page(r, version)
		return &corev1.NodeList{TypeMeta: kind("NodeList"), ListMeta: position, Items: page}
	}
	position, page := o.quotas.page(r, version)
	return &corev1.ResourceQuotaList{TypeMeta: kind("ResourceQuotaList"), ListMeta: position, Items: page}
}

// list parses pairs such as "cpu=2 memory=1Gi".
func list(pairs string) corev1.ResourceList {
	l := corev1.ResourceList{}
	for pair := range strings.FieldsSeq(pairs) {
		name, quantity, _ := strings.Cut(pair, "=")
		l[corev1.ResourceName(name)] = resource.MustParse(quantity)
	}
	return l
}

// newPod returns a pod that runs on the node, or is pending if that is empty.
func newPod(namespace, name, node, requests string) corev1.Pod {
	pod := corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name, UID: types.UID(namespace + name), CreationTimestamp: metav1.Now()},
		Spec:       corev1.PodSpec{NodeName: node, Containers: []corev1.Container{{Name: "main", Resources: corev1.ResourceRequirements{Requests: list(requests)}}}},
	}
	if node != "" {
		pod.Status.Phase = corev1.PodRunning
	}
	return pod
}

func newNode(name, pool, allocatable string) corev1.Node {
	return corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{corev1.LabelInstanceTypeStable: pool}},
		Status: corev1.NodeStatus{
			Allocatable: list(allocatable), Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}},
		},
	}
}
